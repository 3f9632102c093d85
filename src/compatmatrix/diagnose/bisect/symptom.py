"""What a probe's result says about the failure that is being traced. Pure."""

import difflib

import msgspec

from compatmatrix.diagnose.bisect.boundary import Verdict
from compatmatrix.results.causes import headline, signature
from compatmatrix.results.record import PASSING_OUTCOMES, RED_OUTCOMES, CellResult, TestResult

WHOLE_CELL = "<cell>"


class Symptom(msgspec.Struct, frozen=True):
    tests: tuple[str, ...]
    """The ids of the tests or files that fail at the bad end."""
    unrelated: frozenset[str] = frozenset()
    """Those that fail at the good end too."""

    @property
    def select(self) -> tuple[str, ...]:
        return self.tests if all(map(_can_be_selected, self.tests)) else ()

    def failures(self, result: CellResult) -> list[TestResult]:
        return [
            test
            for test in _failures(result)
            if test.id not in self.unrelated
            and (test.collection or any(_covers(target, test.id) for target in self.tests))
        ]

    def verdict(self, result: CellResult, like: CellResult) -> Verdict:
        errors = [headline(test) for test in self.failures(like)]
        failures = self.failures(result)
        if any(same_error(headline(test), error) for test in failures for error in errors):
            return "bad"
        # A file that loads again may hold tests with known bugs of their own.
        if any(t.outcome != "known-bug" or t.collection or t.id in self.tests for t in failures):
            return "different-error"
        ran = result.status != "error" and all(_passed(test, result) for test in self.tests)
        return "good" if ran else "untestable"

    def against(self, good: CellResult, bad: CellResult) -> "Symptom | None":
        """Only the tests that tell the two ends apart; None if there are none."""
        failing = frozenset(test.id for test in _failures(good))

        def tells(target: str) -> bool:
            one = Symptom((target,))
            errors = [headline(test) for test in _failures(bad) if test.id == target]
            still = [t for t in one.failures(good) if _covers(target, t.id)]
            same = any(same_error(headline(test), error) for test in still for error in errors)
            return target not in failing and not same and _passed(target, good)

        tests = tuple(filter(tells, self.tests))
        return Symptom(tests, failing) if tests and good.status != "error" else None


def symptom_of(result: CellResult) -> Symptom | None:
    """Its red tests; or, where the registry explains every failure, those."""
    failures = _failures(result)
    red = [test for test in failures if test.outcome in RED_OUTCOMES]
    return Symptom(tuple(test.id for test in red or failures)) if failures else None


def hidden_tests(result: CellResult) -> tuple[str, ...]:
    """Those that were skipped for a known bug."""
    return tuple(t.id for t in result.tests if t.outcome == "known-bug" and not t.failures)


def same_error(one: str, other: str) -> bool:
    """Later releases often reword a message, so a word added or dropped makes no new error."""
    words, others = signature(one).split(), signature(other).split()
    matcher = difflib.SequenceMatcher(None, words, others, autojunk=False)
    reworded = all(step[0] != "replace" for step in matcher.get_opcodes()) and matcher.ratio() > 0.9
    return words == others or (words[:1] == others[:1] and reworded)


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
    """Not so a conftest, a folder, or pytest's own start and exit."""
    return "::" in target or (target.endswith(".py") and target.split("/")[-1] != "conftest.py")


def _covers(target: str, test_id: str) -> bool:
    return not _can_be_selected(target) or f"{test_id}::".startswith(f"{target}::")
