"""How a cell stands, for a reader. Pure.

One passing test makes a cell `passed`, even if a known bug keeps its framework from importing.
That is right for the exit code, but such a cell must not look as if it worked.
"""

from collections.abc import Iterable

from compatmatrix.results.record import PASSING_OUTCOMES, CellResult, TestResult
from compatmatrix.words import counted

LIMITED = "limited"


def standing(cell: CellResult) -> str:
    """Return a cell's status, or `LIMITED` if it passed but known bugs stopped some tests."""
    if cell.status == "passed" and any(test.outcome == "known-bug" for test in cell.tests):
        return LIMITED
    return cell.status


def limit_text(cell: CellResult) -> str:
    """Return how much of a limited cell works, as in "3 of 40 pass"."""
    # Nobody knows how many tests such a file has, so a share would flatter the cell.
    files = files_stopped(cell.tests)
    if files:
        return f"{counted(files, 'file')} not loaded"
    passing = sum(test.outcome in PASSING_OUTCOMES for test in cell.tests)
    stopped = sum(test.outcome == "known-bug" for test in cell.tests)
    return f"{passing} of {passing + stopped} pass"


def files_stopped(tests: Iterable[TestResult]) -> int:
    """Return how many whole files of tests a known bug kept from loading."""
    stopped = [test for test in tests if test.outcome == "known-bug"]
    return sum(test.collection and not test.lacks_artifact for test in stopped)
