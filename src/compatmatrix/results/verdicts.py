"""From what happened to what it means: known bugs, a cell's status, a run's exit code. Pure."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from msgspec.structs import replace

from compatmatrix.config.models import Bug
from compatmatrix.config.registry import WHOLE_CELL_STAGES
from compatmatrix.errors import NoVerdictError, PackageError
from compatmatrix.results.facts import facts_of
from compatmatrix.results.patterns import Patterns
from compatmatrix.results.record import (
    GREEN_STATUSES,
    PASSING_OUTCOMES,
    RED_OUTCOMES,
    CellResult,
    Failure,
    RunStatus,
    Status,
    TestResult,
)
from compatmatrix.shared.bug_scope import BugIndex, stage_fits
from compatmatrix.shared.conditions import holds
from compatmatrix.words import count_text


class Judge:
    """Holds one cell's results against the known bugs that apply to it."""

    def __init__(
        self, cell: CellResult, bugs: Mapping[str, Bug], aliases: Mapping[str, Sequence[str]]
    ) -> None:
        facts = facts_of(cell, aliases)
        self._cell = cell
        self._registry = bugs
        self._patterns = Patterns()
        self._bugs = {bug_id: bug for bug_id, bug in bugs.items() if holds(bug.when, facts)}
        self._index = BugIndex(
            {i: bug.tests for i, bug in self._bugs.items() if bug.stage not in WHOLE_CELL_STAGES}
        )

    def stopped_by(self, error: NoVerdictError, message: str) -> CellResult:
        """`message` is the error's, fit to be kept."""
        of_package = isinstance(error, PackageError)
        return self.untested("error", error.stage, message, error.log, of_package)

    def untested(
        self, status: Status, stage: str, message: str, log: str = "", of_package: bool = False
    ) -> CellResult:
        """A cell that never reached its tests."""
        cell = replace(self._cell, status=status, stage=stage, message=message)
        # A dead index, a full disk or a missing Python is no known bug, whatever a pattern finds.
        if status == "conflict" or of_package:
            for bug_id, bug in self._bugs.items():
                if bug.stage == stage and self._patterns.found(bug.error, [message, log]):
                    return replace(cell, status="known-bug", bug=bug_id)
        # Nor does `allow-failure` excuse one: nothing was learnt of this cell's versions.
        allowed = cell.allowed and (status == "conflict" or of_package or stage == "setup")
        return replace(cell, allowed=allowed, warnings=cell.warnings + self.slow_patterns())

    def test(self, test: TestResult, audit: bool = False) -> TestResult:
        """`test` has its raw outcome. An audit ran what skip entries hide, so none is applied."""
        if test.outcome == "failed" and test.failures:
            covering = self._index.covering(test.id, test.marks, is_file=test.collection)
            found = [self._explanation(test, failure, covering) for failure in test.failures]
            if all(found):
                return self._under(test, "known-bug", found[0])
            failure = test.failures[found.index(None)]
            return replace(test, stage=failure.stage, message=failure.error)
        named = self._index.naming(test.id, test.marks)
        if test.outcome == "passed" and named:
            return replace(self._under(test, "stale", named[0]), message="passed despite its bug")
        if test.outcome == "skipped" and not audit:
            for bug_id in named:
                if self._bugs[bug_id].action == "skip" and f"known bug {bug_id}:" in test.message:
                    return self._under(test, "known-bug", bug_id)
            for guard in test.guards:
                if guard.fires and guard.bug in self._registry:
                    return self._under(test, "known-bug", guard.bug)
        return test

    def as_hidden(self, test: TestResult) -> TestResult | None:
        """Return the result of a test that only an audit runs, as any other run would have it."""
        if test.collection:
            return None
        for bug_id in self._index.naming(test.id, test.marks):
            if self._bugs[bug_id].action == "skip":
                return self._under(test, "known-bug", bug_id)
        fired = [guard for guard in test.guards if guard.fires]
        for guard in fired:
            if guard.bug in self._registry:
                return self._under(test, "known-bug", guard.bug)
        return replace(test, outcome="skipped", message=fired[0].reason) if fired else None

    def tested(
        self,
        tests: Sequence[TestResult],
        trouble: tuple[Status, str] | None,
        has_gaps: bool = False,
    ) -> CellResult:
        """`trouble` is what went wrong outside any test.

        A pair that `has_gaps` lacks some artifacts, and a bug might have shown with those.
        """
        counts = Counter(test.outcome for test in tests)
        summary = count_text(counts)
        status: Status
        if trouble and (trouble[0] == "cancelled" or not RED_OUTCOMES & set(counts)):
            status, summary = trouble
        elif RED_OUTCOMES & set(counts):
            status = "failed"
            summary = f"{summary}; {trouble[1]}" if trouble else summary
        elif counts["not-run"]:
            status = "error"
            summary = f"not every selected test reported: {summary}"
        elif PASSING_OUTCOMES & set(counts):
            status = "passed"
        elif counts["known-bug"]:
            status = "known-bug"
        else:
            why = f"every test was skipped ({tests[0].message})" if tests else "none was selected"
            status = "error"
            summary = f"no test ran: {why}"
        stale = [test.bug for test in tests if test.outcome == "stale" and test.bug]
        if status in GREEN_STATUSES:
            whole_suite = status == "passed" and not (self._cell.partial or has_gaps)
            stale += self._unseen(tests, whole_suite)
        return replace(
            self._cell,
            status=status,
            message=summary,
            stale=tuple(dict.fromkeys(stale)),
            tests=tuple(tests),
        )

    def _explanation(self, test: TestResult, failure: Failure, covering: list[str]) -> str | None:
        for bug_id in covering:
            bug = self._bugs[bug_id]
            if (
                bug.action == "expect"
                and stage_fits(bug.stage, failure.stage)
                and self._patterns.in_failure(bug.error, failure, test.output)
            ):
                return bug_id
        return None

    def _unseen(self, tests: Sequence[TestResult], whole_suite: bool) -> Iterable[str]:
        """Bugs on the cell as a whole, which no single passing test can show to be stale."""
        seen = {test.bug for test in tests} | {mark for test in tests for mark in test.marks}
        for bug_id, bug in self._bugs.items():
            if bug.stage in WHOLE_CELL_STAGES:
                if not (bug.stage == "resolve" and self._cell.forced):
                    yield bug_id
            elif whole_suite and bug.action == "expect" and not bug.tests and bug_id not in seen:
                yield bug_id

    def _under(self, test: TestResult, outcome: str, bug_id: str | None) -> TestResult:
        return replace(test, outcome=outcome, bug=bug_id, url=self._registry[bug_id or ""].url)

    def slow_patterns(self) -> tuple[str, ...]:
        return tuple(
            f"the error pattern of {bug_id} took too long and was given up; simplify it"
            for bug_id, bug in self._bugs.items()
            if bug.error in self._patterns.too_slow
        )


def without_hidden_failures(
    cell: CellResult, bugs: Mapping[str, Bug], aliases: Mapping[str, Sequence[str]]
) -> CellResult:
    """Return an audited cell, with the red tests that other runs skip counted as skipped.

    An audit expects those to fail, so they must not leave a producer's pairs without a verdict.
    """
    judge = Judge(cell, bugs, aliases)
    tests = []
    for test in cell.tests:
        hidden = judge.as_hidden(test) if test.outcome in RED_OUTCOMES else None
        tests.append(hidden or test)
    return replace(cell, tests=tuple(tests))


def strictly(cell: CellResult) -> CellResult:
    if cell.stale and cell.status in GREEN_STATUSES:
        return replace(cell, status="failed", message=f"stale known bug: {', '.join(cell.stale)}")
    return cell


def run_status(cells: Iterable[CellResult], interrupted: bool = False) -> RunStatus:
    everything = list(cells)
    statuses = {cell.status for cell in everything if not (cell.allowed and cell.is_red)}
    if interrupted:
        return "cancelled"
    if statuses & {"failed", "conflict"}:
        return "failed"
    reached_a_verdict = any(c.status in GREEN_STATUSES or c.status == "failed" for c in everything)
    return "passed" if reached_a_verdict and statuses <= GREEN_STATUSES else "error"
