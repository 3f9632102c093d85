"""Whether a failure is new, as far as earlier runs can tell."""

from collections.abc import Sequence

from compatmatrix.history.store import RunFolder
from compatmatrix.results.causes import Cause, causes, each_failure, short_headline, signature
from compatmatrix.results.record import PASSING_OUTCOMES, RED_OUTCOMES, CellResult


def novelty(cause: Cause, earlier: Sequence[RunFolder]) -> tuple[bool | None, str | None]:
    """Return whether a cause is new, and the run that says so. `earlier` is newest first.

    Each cell is held against the last run that could have shown the cause there. One cell that had
    it makes it old. It is new only if every cell that ran before is known to have been free of it.
    """
    clean_runs = []
    unsure = []
    for cell_id in cause.cells:
        for folder in earlier:
            cell = folder.cell(cell_id)
            if cell and _shows(cell, cause):
                return False, folder.path.name
            if cell and _could_have_shown(cell, cause):
                clean_runs.append(folder.path.name)
                break
        else:
            unsure.append(cell_id)
    if not clean_runs or _were_planned(unsure, earlier):
        return None, None
    return True, min(clean_runs)


def _shows(cell: CellResult, cause: Cause) -> bool:
    """A failure counts even if it was not red then, as a known bug's or a flaky test's."""
    failures = [one for test in cell.tests if test.failures for one in each_failure(test)]
    keys = {(signature(short_headline(failure)), failure.stage) for failure in failures}
    return cause.key in keys | {other.key for other in causes([cell])}


def _could_have_shown(cell: CellResult, cause: Cause) -> bool:
    failing = {test.id for test in cause.cells[cell.id]}
    has_verdict = cell.status not in ("error", "cancelled")
    if cell.tests and all(test.lacks_artifact and test.collection for test in cell.tests):
        return False  # A pair that got no artifact was not even installed.
    if not failing:
        return has_verdict and cell.stage in (cause.stage, "test")
    if same := [test for test in cell.tests if test.id in failing]:
        return any(t.failures or t.outcome in PASSING_OUTCOMES | RED_OUTCOMES for t in same)
    if any(test.lacks_artifact and test.artifact is None for test in cell.tests):
        return False  # Their artifact may be the one that was missing.
    # Those tests were not there. That is news only of a cell that got through all that it had.
    was_cut_short = any(test.collection or test.outcome == "not-run" for test in cell.tests)
    hid_nothing = cell.status == "passed" or not was_cut_short
    return has_verdict and bool(cell.tests) and hid_nothing and not cell.partial


def _were_planned(cell_ids: Sequence[str], runs: Sequence[RunFolder]) -> bool:
    wanted = set(cell_ids)
    return bool(wanted) and any(cell.id in wanted for run in runs for cell in run.header().planned)
