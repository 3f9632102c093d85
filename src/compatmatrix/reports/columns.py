"""Which tests of a cell belong in a column of the support table."""

from collections.abc import Iterable, Sequence

from compatmatrix.errors import UsageError, suggestion
from compatmatrix.results.record import CellResult, TestResult
from compatmatrix.shared.bug_scope import glob_matches, may_name_file


class Column:
    """One `--column NAME=GLOB`, with its globs matched against the tests of a run."""

    def __init__(self, name: str, globs: Sequence[str], cells: Iterable[CellResult]) -> None:
        self.name = name
        tests = {test.id: test for cell in cells for test in cell.tests}
        # A file that failed to import stands for its tests. Other cells may know which they are.
        contents = {
            test.id: _ids_under(test.id, tests) for test in tests.values() if test.collection
        }
        self._ids: set[str] = set()
        for glob in globs:
            matched = {test_id for test_id in tests if glob_matches(glob, test_id)}
            matched |= _stand_ins(glob, matched, contents)
            if tests and not matched:
                advice = suggestion(glob, tests, "tests")
                raise UsageError(f"--column {name}: no test matches {glob!r}; {advice}")
            self._ids |= matched

    def tests(self, cell: CellResult) -> list[TestResult]:
        """Return the tests of a cell that count in this column.

        Where pytest stopped before any test, what stopped it counts in every column.
        """
        if len(cell.tests) == 1 and _is_failure_to_start(cell.tests[0]):
            return list(cell.tests)
        return [test for test in cell.tests if test.id in self._ids]


def _ids_under(parent: str, test_ids: Iterable[str]) -> list[str]:
    """Return the ids of the tests in a class, file or folder."""
    prefixes = (f"{parent}::", f"{parent}/")
    return [test_id for test_id in test_ids if test_id.startswith(prefixes)]


def _stand_ins(glob: str, matched: set[str], contents: dict[str, list[str]]) -> set[str]:
    """Return the uncollected files that hold a matched test, or may if their tests are unknown."""
    found = set()
    for file, test_ids in contents.items():
        if test_ids:
            if matched.intersection(test_ids):
                found.add(file)
        elif not _is_pytest_itself(file) and may_name_file([glob], file):
            found.add(file)
    return found


def _is_pytest_itself(test_id: str) -> bool:
    """Return whether an id stands for pytest's start or exit. Those are in angle brackets."""
    return test_id.startswith("<")


def _is_failure_to_start(test: TestResult) -> bool:
    return test.collection and (_is_pytest_itself(test.id) or test.id.endswith("conftest.py"))
