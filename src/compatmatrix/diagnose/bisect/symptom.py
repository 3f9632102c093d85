"""What a probe's result says about the failure that is being traced. Pure."""

import posixpath

import msgspec

from compatmatrix.diagnose.bisect.boundary import Verdict
from compatmatrix.diagnose.same_fault import same_fault
from compatmatrix.results.causes import each_failure
from compatmatrix.results.record import PASSING_OUTCOMES, RED_OUTCOMES, CellResult, TestResult
from compatmatrix.shared.test_ids import TestId

WHOLE_CELL = "<cell>"


class Symptom(msgspec.Struct, frozen=True):
    tests: tuple[str, ...]
    """The ids of the tests or files that fail at the bad end."""
    unrelated: frozenset[str] = frozenset()
    """Those that fail at the good end too."""
    background: tuple[TestResult, ...] = ()
    """Failures that traced tests have at both ends, beside those that are being traced."""

    @property
    def select(self) -> tuple[str, ...]:
        return self.tests if all(map(_can_be_selected, self.tests)) else ()

    def failures(self, result: CellResult) -> list[TestResult]:
        """Return the failures that concern the search. A test comes once for each that it has."""
        targets = set(self.tests)
        found = []
        for test in _failures(result):
            if test.id in self.unrelated:
                continue
            is_target = test.collection or test.id in targets
            if is_target or any(_covers(target, test.id) for target in targets):
                background = [one for one in self.background if one.id == test.id]
                found += [one for one in each_failure(test) if not _is_among(one, background)]
        return found

    def verdict(self, result: CellResult, like: CellResult) -> Verdict:
        """Return the verdict on a result, which is "bad" if it shares a fault with `like`."""
        traced = self.failures(like)
        failures = self.failures(result)
        if any(_is_among(failure, traced) for failure in failures):
            return "bad"
        for failure in failures:
            # A file that loads again may hold tests with known bugs of their own.
            if failure.outcome != "known-bug" or failure.collection or failure.id in self.tests:
                return "different-error"
        # These fail at the good end too, so they have run although they did not pass.
        always_red = {one.id for one in self.background} & {one.id for one in _failures(result)}
        ran = all(test in always_red or _passed(test, result) for test in self.tests)
        return "good" if ran and result.status != "error" else "untestable"

    def against(self, good: CellResult, bad: CellResult) -> "Symptom | None":
        """Return the symptom with only the tests that tell the two ends apart, if there are any."""
        tests = []
        background: list[TestResult] = []
        for target in self.tests:
            traced = [one for one in Symptom((target,)).failures(bad) if one.id == target]
            at_good = [one for one in Symptom((target,)).failures(good) if _covers(target, one.id)]
            own = [one for one in at_good if one.id == target]
            lingers = any(_is_among(one, traced) for one in at_good)
            if _fails_more(traced, own) or (_passed(target, good) and not own and not lingers):
                tests.append(target)
                background += own
        if not tests or good.status == "error":
            return None
        unrelated = frozenset(test.id for test in _failures(good)) - set(tests)
        return Symptom(tuple(tests), unrelated, tuple(background))


def symptom_of(result: CellResult) -> Symptom | None:
    """Return the failures that a bisect should trace, or None if the cell has none.

    These are its red tests. If it has none, they are its known bugs, so that a known bug's
    boundary can be found too.
    """
    failures = _failures(result)
    if not failures:
        return None
    red = [test for test in failures if test.outcome in RED_OUTCOMES]
    return Symptom(tuple(test.id for test in red or failures))


def hidden_tests(result: CellResult) -> tuple[str, ...]:
    """Return the ids of the tests that were skipped for a known bug."""
    skipped = [test for test in result.tests if test.outcome == "known-bug" and not test.failures]
    return tuple(test.id for test in skipped if not test.id.startswith("<artifact"))


def _is_among(failure: TestResult, others: list[TestResult]) -> bool:
    return any(same_fault(failure, other) for other in others)


def _fails_more(at_bad: list[TestResult], at_good: list[TestResult]) -> bool:
    """Tell whether a test fails at the good end, and at the bad end both so and in a new way."""
    kept = bool(at_good) and all(_is_among(failure, at_bad) for failure in at_good)
    return kept and not all(_is_among(failure, at_good) for failure in at_bad)


def _failures(result: CellResult) -> list[TestResult]:
    found = [
        test
        for test in result.tests
        if test.outcome in RED_OUTCOMES or (test.outcome == "known-bug" and test.failures)
    ]
    if result.status == "failed" and not found:  # Such as the time limit of the whole cell.
        return [TestResult(WHOLE_CELL, "failed", message=result.message, collection=True)]
    return found


def _passed(target: str, result: CellResult) -> bool:
    return any(t.outcome in PASSING_OUTCOMES and _covers(target, t.id) for t in result.tests)


def _can_be_selected(target: str) -> bool:
    """Tell whether the id is of a test or a test file, and not of a conftest, folder or exit."""
    test_id = TestId.parse(target)
    if test_id.name:
        return True
    return test_id.path.endswith(".py") and posixpath.basename(test_id.path) != "conftest.py"


def _covers(target: str, test_id: str) -> bool:
    return not _can_be_selected(target) or f"{test_id}::".startswith(f"{target}::")
