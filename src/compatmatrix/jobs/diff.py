"""The `diff` job: what changed between two runs."""

from msgspec.structs import replace

from compatmatrix.errors import UsageError
from compatmatrix.history.diff import Diff, diff
from compatmatrix.history.queries import run_before
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.results.record import Run


def diff_runs(invocation: Invocation, old_name: str | None, new_name: str | None) -> Diff:
    """Compare two runs or bundles: by default the last run, and the one before it."""
    new = _load(invocation, new_name)
    if old_name:
        return diff(_load(invocation, old_name), new)
    old = run_before(invocation.runs(), new)
    if old is None:
        raise UsageError("only one run is recorded here; run again, or name a bundle to compare")
    # A record does not say whether a cell was deselected or removed, so none is called gone.
    cell_ids = {cell.id for cell in new.cells}
    ran_again = tuple(cell for cell in old.cells if cell.id in cell_ids)
    changes = diff(replace(old, cells=ran_again), new)
    return replace(changes, not_run_again=len(old.cells) - len(ran_again))


def _load(invocation: Invocation, name: str | None) -> Run:
    with invocation.open_run(name) as (folder, _):
        return folder.load()
