"""The results of one pass over a cell's tests, which may take several pytest processes."""

import posixpath
from collections.abc import Iterable, Sequence

from compatmatrix.execute.pytest_run.ending import Trouble
from compatmatrix.execute.pytest_run.events import CollectedTest
from compatmatrix.results.record import RED_OUTCOMES, TestResult
from compatmatrix.shared.test_ids import TestId


class Tally:
    def __init__(self) -> None:
        self.tests: dict[str, TestResult] = {}
        self.collected: tuple[str, ...] = ()
        """The tests that the first process collected, in the order of their collection."""
        self.complaint: Trouble | None = None
        self.objection: Trouble | None = None
        self.was_restarted = False

    def expect(self, collected: Iterable[CollectedTest]) -> None:
        """Note tests that are to run, so that one which never reports is seen."""
        new = [test for test in collected if test.key not in self.tests]
        for test in new:
            self.tests[test.key] = TestResult(
                test.key, "not-run", marks=test.marks, guards=test.guards, artifact=test.artifact
            )
        self.collected += tuple(test.key for test in sorted(new, key=lambda test: test.place))

    def add(self, result: TestResult) -> bool:
        """Keep a result unless the test has a red one, and return whether it was kept."""
        earlier = self.tests.get(result.id)
        if earlier and earlier.outcome in RED_OUTCOMES:
            return False
        self.tests[result.id] = result
        return True

    def waiting(self) -> tuple[str, ...]:
        return tuple(test.id for test in self.tests.values() if test.outcome == "not-run")

    def reported(self) -> int:
        """Return how many tests and files have a result."""
        results = self.tests.values()
        return sum(test.outcome != "not-run" and not test.id.startswith("<") for test in results)

    def red(self) -> list[TestResult]:
        return [test for test in self.tests.values() if test.outcome in RED_OUTCOMES]

    def note_unreached(self, paths: Sequence[str]) -> None:
        """pytest stopped at a file that it could not import, before it had collected `paths`.

        A known bug in that file says nothing of the tests elsewhere, so those are `not-run`.
        """
        if self.red() or any(test_id.startswith("<") for test_id in self.tests):
            return
        covered = [
            posixpath.normpath(test_id.removesuffix("conftest.py")) for test_id in self.tests
        ]
        for path in paths if covered else ():
            file = posixpath.normpath(TestId.parse(path).path)
            if not any(place == "." or f"{file}/".startswith(f"{place}/") for place in covered):
                self.tests[file] = TestResult(file, "not-run", collection=True)

    def missing(self, unmatched: Iterable[str]) -> list[str]:
        """Return the ids that match no test, less those in a file that failed or was skipped."""
        files = [test.id for test in self.tests.values() if test.collection]
        inside = tuple(file + separator for file in files for separator in ("::", "/"))
        return [test_id for test_id in unmatched if not f"{test_id}::".startswith(inside)]
