"""How a cell stands, for a reader. Pure.

One passing test makes a cell `passed`, even if a known bug keeps its framework from importing.
That is right for the exit code, but such a cell must not look as if it worked.
"""

from compatmatrix.results.record import PASSING_OUTCOMES, CellResult
from compatmatrix.words import counted

LIMITED = "limited"


def standing(cell: CellResult) -> str:
    """Return a cell's status, or `LIMITED` if it passed but known bugs stopped some tests."""
    if cell.status == "passed" and any(test.outcome == "known-bug" for test in cell.tests):
        return LIMITED
    return cell.status


def limit_text(cell: CellResult) -> str:
    """Return how much of a limited cell works, as in "3 of 40"."""
    passing = sum(test.outcome in PASSING_OUTCOMES for test in cell.tests)
    stopped = [test for test in cell.tests if test.outcome == "known-bug"]
    # A file that did not import is one result, however many tests it has.
    files = sum(test.collection and not test.lacks_artifact for test in stopped)
    share = f"{passing} of {passing + len(stopped) - files}"
    return f"{share}, {counted(files, 'file')} not loaded" if files else share
