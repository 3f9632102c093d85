"""Removes old runs, and spares those that triage, `bisect` and `run --failed` still need."""

import datetime
import shutil

from compatmatrix.errors import UsageError
from compatmatrix.history.store import RunFolder, RunStore

# A run that was killed says "running" for ever.
_LONGEST_RUN = datetime.timedelta(days=7)


def prune_runs(store: RunStore, keep: int) -> list[str]:
    """Remove all but the newest `keep` runs and those that are spared. Return the removed ids."""
    newest_first = store.ids()[::-1]
    needed = _needed_runs(store)
    removed = []
    for run_id in newest_first[keep:]:
        folder = store.folder(run_id)
        if run_id in needed or not _may_go(folder):
            continue
        # Without its header the folder is no run, so a kill here leaves no half of one.
        (folder.path / "run.json").unlink()
        shutil.rmtree(folder.path)
        removed.append(run_id)
    return removed


def _needed_runs(store: RunStore) -> set[str]:
    """Return the runs with a cell's latest result, its latest full result, or its last pass."""
    run_by_role: dict[tuple[str, str], str] = {}
    for folder in store.newest_first():
        for planned in folder.header().planned:
            if (planned.id, "pass") in run_by_role:
                continue
            cell = folder.cell(planned.id)
            if cell is None or cell.status == "cancelled":
                continue
            roles = ["latest"]
            if not cell.partial:
                roles.append("full")
            if not cell.partial and cell.status == "passed":
                roles.append("pass")
            for role in roles:
                run_by_role.setdefault((cell.id, role), folder.path.name)
    return set(run_by_role.values())


def _may_go(folder: RunFolder) -> bool:
    """Spare a run that may still be running, and one that only a newer release can read."""
    try:
        run = folder.header().record
    except UsageError:
        return False
    if run.status != "running":
        return True
    started = datetime.datetime.fromtimestamp(folder.path.stat().st_mtime, datetime.UTC)
    return datetime.datetime.now(datetime.UTC) - started > _LONGEST_RUN
