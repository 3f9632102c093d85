"""Which tests of a cell belong in a column of the support table."""

from collections.abc import Iterable, Sequence

from compatmatrix.errors import UsageError, suggestion
from compatmatrix.results.record import CellResult, TestResult
from compatmatrix.testing._coverage import glob_matches, may_name_file


class Column:
    def __init__(self, name: str, globs: Sequence[str], cells: Iterable[CellResult]) -> None:
        self.name = name
        tests = {test.id: test for cell in cells for test in cell.tests}
        self._ids: set[str] = set()
        # A file that failed to import stands for its tests. Other cells may know which they are.
        wholes = {i: [t for t in tests if _inside(t, i)] for i in tests if tests[i].collection}
        for glob in globs:
            found = {test_id for test_id in tests if glob_matches(glob, test_id)}
            found |= {
                whole
                for whole, inside in wholes.items()
                if found.intersection(inside) or (not inside and _may_hold(whole, glob))
            }
            if tests and not found:
                advice = suggestion(glob, tests, "tests")
                raise UsageError(f"--column {name}: no test matches {glob!r}; {advice}")
            self._ids |= found

    def tests(self, cell: CellResult) -> list[TestResult]:
        """Where pytest stopped before any test, what stopped it counts in every column."""
        found = [test for test in cell.tests if test.id in self._ids]
        return found or [test for test in cell.tests if len(cell.tests) == 1 and _is_start(test)]


def _inside(test_id: str, whole: str) -> bool:
    return test_id.startswith((f"{whole}::", f"{whole}/"))


def _may_hold(whole: str, glob: str) -> bool:
    return not whole.startswith("<") and may_name_file([glob], whole)


def _is_start(test: TestResult) -> bool:
    return test.collection and (test.id.startswith("<") or test.id.endswith("conftest.py"))
