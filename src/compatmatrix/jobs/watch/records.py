"""The records of a watch. A run enters the history only once it has ended, and few stay there.

Until then it is in `.compatmatrix/watch/WATCH/`, where no other command looks.
"""

import contextlib
import os
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from compatmatrix.cache import exclusive, live_leases
from compatmatrix.history.store import RunFolder, RunStore
from compatmatrix.results.record import Run, planned

_NEWEST_KEPT = 2
"""`diff` compares the last run with the one before it."""


class Staging(NamedTuple):
    first_look: RunFolder
    whole: RunFolder


class Records:
    def __init__(self, store: RunStore, folder: Path) -> None:
        self._store = store
        self._folder = folder
        self._kept: list[str] = []
        self._last_pass: dict[str, str] = {}
        """The id of a run, by cell id. Triage and `bisect` start from a cell's last pass."""

    @contextlib.contextmanager
    def staging(self) -> Iterator[Staging]:
        """Yield the folders of one round, and remove afterwards what has not been kept."""
        run_id = self._store.create().path.name
        staging = Staging(RunFolder(self._folder / "first-look"), RunFolder(self._folder / run_id))
        try:
            yield staging
        finally:
            for folder in staging:
                shutil.rmtree(folder.path, ignore_errors=True)

    def keep(self, run: Run, staging: Staging) -> None:
        """Move a run into the history, and remove those of this watch that it supersedes."""
        staging.whole.write_header(run, [planned(cell) for cell in run.cells])
        staging.whole.path.rename(self._store.folder(run.run).path)
        self._kept.append(run.run)
        self._last_pass |= {cell.id: run.run for cell in run.cells if cell.status == "passed"}
        needed = {*self._kept[-_NEWEST_KEPT:], *self._last_pass.values()}
        for run_id in set(self._kept) - needed:
            self._kept.remove(run_id)
            # It leaves the history in one step, so that no reader finds half of it.
            with contextlib.suppress(OSError):
                shutil.rmtree(self._store.folder(run_id).path.rename(self._folder / run_id))


@contextlib.contextmanager
def open_records(store: RunStore, cancel: threading.Event) -> Iterator[Records]:
    """Make this watch's own folder, after removing any that a killed watch left."""
    store.make_state_folder()
    home = store.state / "watch"
    folder = home / os.urandom(4).hex()
    with contextlib.ExitStack() as stack:
        stack.callback(shutil.rmtree, folder, ignore_errors=True)
        with exclusive(store.state / "watch.lock", cancel):
            for other in home.glob("*"):
                if not live_leases(other / "leases"):
                    shutil.rmtree(other, ignore_errors=True)
            stack.enter_context(exclusive(folder / "leases" / "watch", cancel))
        yield Records(store, folder)
