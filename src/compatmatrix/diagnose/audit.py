"""Holds the registry and the skip decorators against a run that skipped nothing. Pure."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal

import msgspec
from msgspec.structs import replace

from compatmatrix.config.models import Bug
from compatmatrix.config.registry import WHOLE_CELL_STAGES
from compatmatrix.diagnose.evidence import got_past, separate_cells, spelt, stopped_at, unexplained
from compatmatrix.diagnose.reach import Place, unknown_names
from compatmatrix.errors import suggestion
from compatmatrix.results.causes import each_failure, headline, short_headline, signature
from compatmatrix.results.facts import facts_of
from compatmatrix.results.patterns import Patterns
from compatmatrix.results.record import (
    PASSING_OUTCOMES,
    RED_OUTCOMES,
    CellResult,
    Guard,
    Outcome,
    Run,
    TestResult,
)
from compatmatrix.results.supply import had_gaps, had_red_producer, is_gap, ran_no_case
from compatmatrix.shared.bug_scope import glob_matches, names_test, stage_fits
from compatmatrix.shared.conditions import holds, parse
from compatmatrix.shared.test_ids import TestId

Kind = Literal["stale", "too-wide", "too-narrow", "unmatched"]
Case = tuple[CellResult, TestResult | None]
"""One test in a cell, or the cell as a whole."""
_GuardedCase = tuple[CellResult, TestResult, Guard]
_AT_EXIT = "<exit>"


class Sighting(msgspec.Struct, frozen=True):
    cell: str
    test: str | None


class Finding(msgspec.Struct, frozen=True, kw_only=True):
    kind: Kind
    bug: str | None = None
    guard: str | None = None
    """The decorator's file and line."""
    message: str
    evidence: tuple[Sighting, ...] = ()
    fits: tuple[str, ...] | None = None
    """A condition that does agree with these results."""


class Hidden(msgspec.Struct, frozen=True, kw_only=True):
    """One way in which the tests that an entry or a decorator skips end when they are run."""

    bug: str | None = None
    guard: str | None = None
    outcome: Outcome
    error: str
    evidence: tuple[Sighting, ...]


class Audit(msgspec.Struct, frozen=True):
    findings: list[Finding]
    seen: list[str]
    """The entries that showed in a cell."""
    unchecked: list[str]
    """Those that could show only where this run gave no evidence."""
    unexplained: list[Sighting]
    """Red results that no entry, guard or finding accounts for."""
    hidden: list[Hidden] = []


class _Trial(msgspec.Struct):
    """How one entry or guard fared."""

    seen: list[Case] = []
    passed: list[Case] = []
    otherwise: list[Case] = []
    """Covered, and red with some other error."""
    escaped: list[Case] = []
    """Not covered, and red with its error."""
    spared: list[Case] = []
    """Its tests, passing where its condition is false."""
    has_gaps: bool = False
    """It covers cases that did not run, because a fault of their producer cost their artifacts."""

    def add_pass(self, case: Case, is_covered: bool) -> None:
        if is_covered:
            self.passed.append(case)
        else:
            self.spared.append(case)


def audit(run: Run, places: Sequence[Place], logs: Mapping[str, str]) -> Audit:
    """Return what the run says of each entry and guard.

    `places` are all the cells of the matrix file, and `logs` are those of the untested cells.
    """
    return _Auditor(run, places, logs).audit()


def without_verdict(run: Run) -> list[str]:
    """Return the cells that left an audit incomplete.

    The pairs of a producer that is allowed to be red are not among them, or no audit would end.
    """
    excused = {cell.id for cell in run.cells if cell.allowed and cell.is_red}
    return [
        cell.id
        for cell in run.cells
        if not _has_verdict(cell)
        and not (cell.id in excused and cell.producer in excused and had_red_producer(cell))
    ]


def _has_verdict(cell: CellResult) -> bool:
    return cell.status not in ("error", "cancelled")


class _Auditor:
    def __init__(self, run: Run, places: Sequence[Place], logs: Mapping[str, str]) -> None:
        self._run = run
        self._logs = logs
        self._patterns = Patterns()
        self._facts = {cell.id: facts_of(cell, run.aliases) for cell in run.cells}
        # What a test process saw is better than a lock, which lacks local builds.
        ran = {cell.id for cell in run.cells if cell.tests and not ran_no_case(cell)}
        self._places: list[Place] = []
        for place in places:
            if place.id in ran:
                place = replace(place, facts=self._facts[place.id], incomplete=frozenset())
            self._places.append(place)
        self._collected = {cell.id: cell for cell in run.cells if _collected_everything(cell)}
        self._hidden: list[Hidden] = []
        self._unexplained: list[Case] = []
        for cell in run.cells:
            for test in unexplained(cell, run.bugs, run.aliases):
                self._unexplained.append((cell, test))
            if cell.is_red and stopped_at(cell) is not None:
                self._unexplained.append((cell, None))

    def audit(self) -> Audit:
        findings: list[Finding] = []
        seen = []
        unchecked = []
        for bug_id, bug in self._run.bugs.items():
            if bug.stage in WHOLE_CELL_STAGES:
                trial = self._try_on_cells(bug)
            else:
                trial = self._try_on_tests(bug_id, bug)
            found = list(self._findings_of(trial, bug.when, bug.title, bug=bug_id))
            found += self._unmatched_entry(bug_id, bug)
            findings += found
            if bug.action == "skip":
                self._hidden += _hidden(trial.seen, bug=bug_id)
            if trial.seen:
                seen.append(bug_id)
            elif not found:
                unchecked.append(bug_id)
        for cases in self._cases_by_guard().values():
            findings += self._guard_findings(cases)
        told = {sighting for finding in findings for sighting in finding.evidence}
        untold = [sighting for sighting in _sightings(self._unexplained) if sighting not in told]
        return Audit(findings, seen, unchecked, untold, self._hidden)

    def _holds_in(self, conditions: Sequence[str], cell: CellResult) -> bool:
        return holds(conditions, self._facts[cell.id])

    def _try_on_cells(self, bug: Bug) -> _Trial:
        """Return how an entry fared that is about resolving or installing."""
        trial = _Trial()
        for cell in self._run.cells:
            inside = self._holds_in(bug.when, cell)
            if got_past(cell, bug.stage or ""):
                trial.add_pass((cell, None), is_covered=inside)
            elif stopped_at(cell) == bug.stage:
                shows = self._patterns.found(bug.error, [cell.message, self._logs.get(cell.id, "")])
                if shows and inside:
                    trial.seen.append((cell, None))
                elif shows and cell.is_red:
                    trial.escaped.append((cell, None))
                elif inside and cell.status == "conflict":
                    trial.otherwise.append((cell, None))
        return trial

    def _try_on_tests(self, bug_id: str, bug: Bug) -> _Trial:
        """Return how an entry fared that is about tests."""

        def is_named(test: TestResult) -> bool:
            return names_test(bug_id, bug.tests, test.id, test.marks)

        def has_its_error(test: TestResult) -> bool:
            in_failure = self._patterns.in_failure
            return any(in_failure(bug.error, failure, test.output) for failure in test.failures)

        trial = _Trial()
        for cell in self._run.cells:
            inside = self._holds_in(bug.when, cell)
            named = list(filter(is_named, cell.tests))
            showing = self._tests_that_show(bug_id, bug, cell, {test.id for test in named})
            trial.seen += [(cell, test) for test in showing]
            for test in named:
                if test.outcome in PASSING_OUTCOMES:
                    trial.add_pass((cell, test), is_covered=inside)
                elif inside and test.outcome in RED_OUTCOMES and not self._shows(bug, test, True):
                    trial.otherwise.append((cell, test))
            # An entry that names no test is a claim about the cell.
            is_about_the_cell = not (bug.tests or named) and bug.action == "expect"
            has_passed_whole = cell.status == "passed" and not had_gaps(cell)
            if is_about_the_cell and not showing and has_passed_whole:
                trial.add_pass((cell, None), is_covered=inside)
            if inside and self._covers_a_gap(bug, cell, named):
                trial.has_gaps = True
        if bug.action == "expect":
            trial.escaped = self._unexplained_where(has_its_error)
        elif trial.seen or trial.passed:
            _count_crashes_at_exit(trial)
            trial.escaped = self._unexplained_like(trial.seen, is_named)
        return trial

    def _covers_a_gap(self, bug: Bug, cell: CellResult, named: list[TestResult]) -> bool:
        """Return whether an entry might have shown in a case that lacked its artifact."""
        gaps = list(filter(is_gap, cell.tests))
        if not gaps:
            return False
        if not (bug.tests or named) or any(map(is_gap, named)):
            return True
        # Nobody knows which cases a stand-in is for.
        places = (place for place in self._places if place.id == cell.id)
        return any(gap.collection for gap in gaps) and any(p.may_show(bug) for p in places)

    def _tests_that_show(
        self, bug_id: str, bug: Bug, cell: CellResult, named: set[str]
    ) -> list[TestResult]:
        """Return the tests that fail as the entry says, or under a decorator that cites it."""
        inside = self._holds_in(bug.when, cell)
        showing = []
        for test in cell.tests:
            is_cited = any(guard.bug == bug_id and guard.fires for guard in test.guards)
            is_covered = inside and (test.id in named or test.collection or not bug.tests)
            fails_as_cited = is_cited and test.outcome in RED_OUTCOMES
            if fails_as_cited or (is_covered and self._shows(bug, test, test.id in named)):
                showing.append(test)
        return showing

    def _shows(self, bug: Bug, test: TestResult, is_named: bool) -> bool:
        """Return whether a test fails as the entry says.

        `test.bug` cannot tell, since two entries may explain one failure.
        """
        if bug.action == "skip":
            return is_named and test.outcome in RED_OUTCOMES
        return test.outcome in ("failed", "known-bug") and any(
            stage_fits(bug.stage, failure.stage)
            and self._patterns.in_failure(bug.error, failure, test.output)
            for failure in test.failures
        )

    def _unexplained_where(self, wanted: Callable[[TestResult], bool]) -> list[Case]:
        return [(cell, test) for cell, test in self._unexplained if test and wanted(test)]

    def _unexplained_like(
        self, seen: list[Case], covers: Callable[[TestResult], bool]
    ) -> list[Case]:
        """Return the unexplained failures that a skip seems to have been meant for.

        A skip has no pattern, so its error is whatever the tests that it hides end with. If they
        all pass, any failure of those tests elsewhere counts.
        """
        errors: set[str] = set()
        for _, test in seen:
            if test:
                errors.update(signature(headline(failure)) for failure in each_failure(test))
        return self._unexplained_where(
            lambda test: covers(test) and (not errors or signature(headline(test)) in errors)
        )

    def _findings_of(
        self,
        trial: _Trial,
        when: Sequence[str] | None,
        about: str,
        bug: str | None = None,
        guard: str | None = None,
    ) -> Iterator[Finding]:
        def finding(kind: Kind, message: str, cases: list[Case]) -> Finding:
            fits = None if kind == "stale" else self._better_condition(trial, when, about)
            evidence = _sightings(cases)
            return Finding(
                kind=kind, bug=bug, guard=guard, message=message, evidence=evidence, fits=fits
            )

        if trial.passed and trial.seen:
            yield finding("too-wide", "it shows, but also covers what passes", trial.passed)
        elif trial.passed and trial.has_gaps:
            message = "it covers what passes, and may show only where an artifact was missing"
            yield finding("too-wide", message, trial.passed)
        elif trial.passed:
            yield finding("stale", "it never shows: what it covers passes", trial.passed)
        elif trial.otherwise and not (trial.seen or trial.escaped or trial.has_gaps):
            message = "it never shows: what it covers fails in another way"
            yield finding("stale", message, trial.otherwise)
        if trial.escaped:
            where = "outside its condition"
            if when is not None and all(self._holds_in(when, cell) for cell, _ in trial.escaped):
                where = "in a test or a stage that it leaves out"
            yield finding("too-narrow", f"its error also occurs {where}", trial.escaped)

    def _better_condition(
        self, trial: _Trial, when: Sequence[str] | None, about: str
    ) -> tuple[str, ...] | None:
        """Return a condition that tells the failing cells from the passing, if `when` does not."""
        failing = {cell.id: cell for cell, _ in trial.seen + trial.escaped}
        passing = {cell.id: cell for cell, _ in trial.passed + trial.spared}
        if not (failing and passing) or failing.keys() & passing.keys():
            return None
        if when is not None:
            cells = (failing | passing).values()
            if {cell.id for cell in cells if self._holds_in(when, cell)} == failing.keys():
                return None
        hints = " ".join([about, *(when or ())])
        found = separate_cells([*failing.values()], [*passing.values()], self._run.aliases, hints)
        if len(found) == 1 and found[0].fits:
            return found[0].fits[0]
        return None

    def _unmatched_entry(self, bug_id: str, bug: Bug) -> Iterator[Finding]:
        holding = [place for place in self._places if place.may_hold(bug.when)]
        if bug.stage != "resolve":
            holding = [place for place in holding if not place.conflict]
        if not holding:
            message = f"no cell has {spelt(bug.when)}{self._misspelt(bug.when)}"
            yield Finding(kind="unmatched", bug=bug_id, message=message)
            return
        lost = [glob for glob in bug.tests if self._matches_no_test(glob, self._places)]
        for glob in lost:
            yield Finding(kind="unmatched", bug=bug_id, message=f"no test matches {glob!r}")
        # Marks work beside globs, and an entry that expects an error needs neither.
        needs_tests = bool(bug.tests) or bug.action == "skip"
        if not needs_tests or lost or self._is_cited(bug_id, bug):
            return
        if bug.tests and all(self._matches_no_test(glob, holding) for glob in bug.tests):
            message = f"no cell with {spelt(bug.when)} has any of its tests"
            yield Finding(kind="unmatched", bug=bug_id, message=message)
        elif not bug.tests and all(place.id in self._collected for place in holding):
            message = "it skips nothing: give it tests, or put its known_bug mark on one"
            yield Finding(kind="unmatched", bug=bug_id, message=message)

    def _is_cited(self, bug_id: str, bug: Bug) -> bool:
        """Return whether a mark or a decorator names the entry, in a cell where it applies."""
        for cell in self._run.cells:
            if not self._holds_in(bug.when, cell):
                continue
            for test in cell.tests:
                if bug_id in test.marks or any(guard.bug == bug_id for guard in test.guards):
                    return True
        return False

    def _matches_no_test(self, glob: str, places: Sequence[Place]) -> bool:
        return not any(self._may_have_test(place, glob) for place in places)

    def _may_have_test(self, place: Place, glob: str) -> bool:
        # Only a cell that was collected whole can show that a test is missing from it.
        if place.id not in self._collected:
            return place.may_collect(glob)
        return any(glob_matches(glob, test.id) for test in self._collected[place.id].tests)

    def _cases_by_guard(self) -> dict[tuple[str, str], list[_GuardedCase]]:
        found: dict[tuple[str, str], list[_GuardedCase]] = {}
        for cell in self._run.cells:
            for test in cell.tests:
                for guard in test.guards:
                    found.setdefault((guard.where, guard.text), []).append((cell, test, guard))
        return found

    def _guard_findings(self, cases: list[_GuardedCase]) -> list[Finding]:
        _, _, guard = cases[0]
        # An audit does not run a test whose requirement is not met, so it has no trial.
        trial = _Trial() if guard.unless else self._try_guard(cases)
        self._hidden += _hidden(trial.seen, bug=guard.bug, guard=guard.where)
        about = " ".join(_conditions_of(guard))
        found = list(self._findings_of(trial, None, about, guard=guard.where))
        if message := self._why_idle(guard, cases):
            found.append(Finding(kind="unmatched", guard=guard.where, message=message))
        return [replace(one, message=f"{guard.reason}: {one.message}") for one in found]

    def _try_guard(self, cases: list[_GuardedCase]) -> _Trial:
        trial = _Trial()
        for cell, test, guard in cases:
            if test.lacks_artifact:
                trial.has_gaps |= guard.fires and is_gap(test)
            elif test.outcome in PASSING_OUTCOMES and (guard.fires or not guard.route):
                trial.add_pass((cell, test), is_covered=guard.fires)
            elif guard.fires and test.outcome in RED_OUTCOMES | {"known-bug"}:
                trial.seen.append((cell, test))
        if trial.seen or trial.passed:
            _count_crashes_at_exit(trial)
            ids = {test.id for _, test, _ in cases}
            trial.escaped = self._unexplained_like(trial.seen, lambda test: test.id in ids)
        return trial

    def _why_idle(self, guard: Guard, cases: list[_GuardedCase]) -> str | None:
        """Return why a guard can make no difference between the cells that have its tests."""
        has_fired = any(own.fires for _, _, own in cases)
        if guard.route:
            return None if has_fired else "no case of its test has that `route` parameter"
        files = {TestId.parse(test.id).path for _, test, _ in cases}
        places = [place for place in self._places if any(map(place.may_collect, files))]
        conditions = _conditions_of(guard)
        if not any(place.may_hold(group) for place in places for group in guard.any_of):
            effect = "its test never runs" if guard.unless else "it never skips"
            return f"that holds in no cell, so {effect}{self._misspelt(conditions)}"
        # A bare name is left alone: it spares those who run plain pytest without that package.
        has_version = any(parse(condition).clauses for condition in conditions)
        always_holds = all(any(map(place.surely_holds, guard.any_of)) for place in places)
        if guard.unless and has_version and always_holds and not has_fired:
            return "that holds in every cell, so it never skips"
        return None

    def _misspelt(self, conditions: Sequence[str]) -> str:
        """Return the end of a message about a name that no cell has, or "" if there is none."""
        unknown = unknown_names(conditions, self._places)
        if not unknown:
            return ""
        known = sorted({name for place in self._places for name in place.facts})
        remark = f"; no cell has {unknown[0]!r} at all"
        advice = suggestion(unknown[0], known)
        return f"{remark}, {advice}" if advice.startswith("did") else remark


def _conditions_of(guard: Guard) -> list[str]:
    return [condition for group in guard.any_of for condition in group]


def _count_crashes_at_exit(trial: _Trial) -> None:
    """Take the crash of a process at its exit for the work of the skipped tests that it ran.

    Such a test passes, so its skip would otherwise be called stale.
    """
    crashes = {}
    for cell in {cell.id: cell for cell, _ in trial.passed}.values():
        for test in cell.tests:
            if test.id == _AT_EXIT and test.outcome in RED_OUTCOMES:
                crashes[cell.id] = (cell, test)
    trial.passed = [(cell, test) for cell, test in trial.passed if cell.id not in crashes]
    trial.seen += crashes.values()


def _hidden(seen: Sequence[Case], bug: str | None = None, guard: str | None = None) -> list[Hidden]:
    alike: dict[tuple[Outcome, str], list[tuple[CellResult, TestResult]]] = {}
    for cell, test in seen:
        if test:
            alike.setdefault((test.outcome, signature(headline(test))), []).append((cell, test))
    return [
        Hidden(
            bug=bug,
            guard=guard,
            outcome=outcome,
            error=short_headline(cases[0][1]),
            evidence=_sightings(cases),
        )
        for (outcome, _), cases in alike.items()
    ]


def _collected_everything(cell: CellResult) -> bool:
    return _has_verdict(cell) and bool(cell.tests) and not any(t.collection for t in cell.tests)


def _sightings(cases: Sequence[Case]) -> tuple[Sighting, ...]:
    return tuple(
        dict.fromkeys(Sighting(cell.id, test.id if test else None) for cell, test in cases)
    )
