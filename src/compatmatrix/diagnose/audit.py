"""Holds the registry and the skip decorators against a run that skipped nothing. Pure."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Literal

import msgspec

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
from compatmatrix.shared.bug_scope import glob_matches, names_test, stage_fits
from compatmatrix.shared.conditions import holds

Kind = Literal["stale", "too-wide", "too-narrow", "unmatched"]
Case = tuple[CellResult, TestResult | None]
"""One test in a cell, or the cell as a whole."""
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


def audit(run: Run, places: Sequence[Place], logs: Mapping[str, str]) -> Audit:
    """`places` are all the cells of the matrix file. `logs` are those of the untested cells."""
    return _Auditor(run, places, logs).audit()


def has_verdict(cell: CellResult) -> bool:
    return cell.status not in ("error", "cancelled")


class _Auditor:
    def __init__(self, run: Run, places: Sequence[Place], logs: Mapping[str, str]) -> None:
        self._run, self._logs, self._patterns = run, logs, Patterns()
        self._facts = {cell.id: facts_of(cell, run.aliases) for cell in run.cells}
        # What a test process saw is better than a lock, which lacks local builds.
        ran = {cell.id for cell in run.cells if cell.tests}
        self._places = [
            msgspec.structs.replace(p, facts=self._facts[p.id], complete=True) if p.id in ran else p
            for p in places
        ]
        self._collected = {cell.id: cell for cell in run.cells if _collected_everything(cell)}
        self._hidden: list[Hidden] = []
        self._loose: list[Case] = []
        for cell in run.cells:
            self._loose += [(cell, test) for test in unexplained(cell, run.bugs, run.aliases)]
            self._loose += [(cell, None)] * (cell.is_red and stopped_at(cell) is not None)

    def audit(self) -> Audit:
        findings: list[Finding] = []
        seen, unchecked = [], []
        for bug_id, bug in self._run.bugs.items():
            trial = (
                self._try_cells(bug) if bug.stage in WHOLE_CELL_STAGES else self._try(bug_id, bug)
            )
            found = [*self._judged(trial, bug.when, bug.title, bug=bug_id)]
            found += self._unmatched_entry(bug_id, bug)
            findings += found
            if bug.action == "skip":
                self._hidden += _hidden(trial.seen, bug=bug_id)
            if trial.seen:
                seen.append(bug_id)
            elif not found:
                unchecked.append(bug_id)
        for cases in self._guarded().values():
            findings += self._guard_findings(cases)
        told = {sighting for finding in findings for sighting in finding.evidence}
        loose = [sighting for sighting in _sightings(self._loose) if sighting not in told]
        return Audit(findings, seen, unchecked, loose, self._hidden)

    def _try_cells(self, bug: Bug) -> _Trial:
        trial = _Trial()
        for cell in self._run.cells:
            inside = holds(bug.when, self._facts[cell.id])
            if got_past(cell, bug.stage or ""):
                (trial.passed if inside else trial.spared).append((cell, None))
            elif stopped_at(cell) == bug.stage:
                shows = self._patterns.found(bug.error, [cell.message, self._logs.get(cell.id, "")])
                if shows and (inside or cell.is_red):
                    (trial.seen if inside else trial.escaped).append((cell, None))
                elif inside and cell.status == "conflict":
                    trial.otherwise.append((cell, None))
        return trial

    def _try(self, bug_id: str, bug: Bug) -> _Trial:
        trial = _Trial()
        for cell in self._run.cells:
            inside, before = holds(bug.when, self._facts[cell.id]), len(trial.seen)
            named = [t for t in cell.tests if names_test(bug_id, bug.tests, t.id, t.marks)]
            names = {test.id for test in named}
            for test in cell.tests:
                cited = any(guard.bug == bug_id and guard.fires for guard in test.guards)
                covers = inside and (test.id in names or test.collection or not bug.tests)
                if (cited and test.outcome in RED_OUTCOMES) or (
                    covers and self._shows(bug, test, test.id in names)
                ):
                    trial.seen.append((cell, test))
            for test in named:
                if test.outcome in PASSING_OUTCOMES:
                    (trial.passed if inside else trial.spared).append((cell, test))
                elif inside and test.outcome in RED_OUTCOMES and not self._shows(bug, test, True):
                    trial.otherwise.append((cell, test))
            # An entry that names no test is a claim about the cell.
            whole = not (bug.tests or named) and bug.action == "expect"
            if whole and len(trial.seen) == before and cell.status == "passed":
                (trial.passed if inside else trial.spared).append((cell, None))
        if bug.action == "expect":
            trial.escaped = self._loose_where(
                lambda t: any(self._patterns.in_failure(bug.error, f, t.output) for f in t.failures)
            )
        elif trial.seen or trial.passed:
            _count_crashes_at_exit(trial)
            trial.escaped = self._same_as(
                trial.seen, lambda test: names_test(bug_id, bug.tests, test.id, test.marks)
            )
        return trial

    def _shows(self, bug: Bug, test: TestResult, named: bool) -> bool:
        """Not `test.bug`, since two entries may explain one failure."""
        if bug.action == "skip":
            return named and test.outcome in RED_OUTCOMES
        return test.outcome in ("failed", "known-bug") and any(
            stage_fits(bug.stage, failure.stage)
            and self._patterns.in_failure(bug.error, failure, test.output)
            for failure in test.failures
        )

    def _loose_where(self, wanted: Callable[[TestResult], bool]) -> list[Case]:
        return [(cell, test) for cell, test in self._loose if test and wanted(test)]

    def _same_as(self, seen: list[Case], covers: Callable[[TestResult], bool]) -> list[Case]:
        """A skip has no pattern, so its error is whatever the tests that it hides end with. If
        they all pass, any failure of those tests elsewhere is taken for what it was meant for."""
        errors = {
            signature(headline(one)) for _, test in seen if test for one in each_failure(test)
        }
        return self._loose_where(
            lambda test: covers(test) and (not errors or signature(headline(test)) in errors)
        )

    def _judged(
        self,
        trial: _Trial,
        when: Sequence[str] | None,
        about: str,
        bug: str | None = None,
        guard: str | None = None,
    ) -> Iterator[Finding]:
        def finding(kind: Kind, message: str, cases: list[Case]) -> Finding:
            fits = self._better(trial, when, about) if kind != "stale" else None
            evidence = _sightings(cases)
            return Finding(
                kind=kind, bug=bug, guard=guard, message=message, evidence=evidence, fits=fits
            )

        if trial.passed and trial.seen:
            yield finding("too-wide", "it shows, but also covers what passes", trial.passed)
        elif trial.passed:
            yield finding("stale", "it never shows: what it covers passes", trial.passed)
        elif trial.otherwise and not trial.seen and not trial.escaped:
            message = "it never shows: what it covers fails in another way"
            yield finding("stale", message, trial.otherwise)
        if trial.escaped:
            inside = when is not None and all(
                holds(when, self._facts[cell.id]) for cell, _ in trial.escaped
            )
            outside = (
                "in a test or a stage that it leaves out" if inside else "outside its condition"
            )
            yield finding("too-narrow", f"its error also occurs {outside}", trial.escaped)

    def _better(
        self, trial: _Trial, when: Sequence[str] | None, about: str
    ) -> tuple[str, ...] | None:
        failing = {cell.id: cell for cell, _ in trial.seen + trial.escaped}
        passing = {cell.id: cell for cell, _ in trial.passed + trial.spared}
        if not passing or failing.keys() & passing.keys():
            return None
        hints = " ".join([about, *(when or ())])
        found = separate_cells([*failing.values()], [*passing.values()], self._run.aliases, hints)
        fits = found[0].fits if len(found) == 1 else ()
        same = when is not None and all(
            holds(when, self._facts[cell_id]) == (cell_id in failing)
            for cell_id in failing | passing
        )
        return fits[0] if fits and not same else None

    def _unmatched_entry(self, bug_id: str, bug: Bug) -> Iterator[Finding]:
        tests = [t for c in self._run.cells if holds(bug.when, self._facts[c.id]) for t in c.tests]
        holding = [p for p in self._places if p.may_hold(bug.when)]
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
        cited = any(bug_id in (*t.marks, *(guard.bug for guard in t.guards)) for t in tests)
        if not needs_tests or cited or lost:
            return
        if bug.tests and all(self._matches_no_test(glob, holding) for glob in bug.tests):
            message = f"no cell with {spelt(bug.when)} has any of its tests"
            yield Finding(kind="unmatched", bug=bug_id, message=message)
        elif not bug.tests and all(place.id in self._collected for place in holding):
            message = "it skips nothing: give it tests, or put its known_bug mark on one"
            yield Finding(kind="unmatched", bug=bug_id, message=message)

    def _matches_no_test(self, glob: str, places: Sequence[Place]) -> bool:
        """Only a cell that was collected whole can show that a test is missing from it."""
        return not any(
            any(glob_matches(glob, test.id) for test in self._collected[place.id].tests)
            if place.id in self._collected
            else place.may_collect(glob)
            for place in places
        )

    def _guarded(self) -> dict[tuple[str, str], list[tuple[CellResult, TestResult, Guard]]]:
        found: dict[tuple[str, str], list[tuple[CellResult, TestResult, Guard]]] = {}
        for cell in self._run.cells:
            for test in cell.tests:
                for guard in test.guards:
                    found.setdefault((guard.where, guard.text), []).append((cell, test, guard))
        return found

    def _guard_findings(self, cases: list[tuple[CellResult, TestResult, Guard]]) -> list[Finding]:
        guard, trial = cases[0][2], _Trial()
        for cell, test, own in () if guard.unless else cases:
            if test.outcome in PASSING_OUTCOMES and (own.fires or not guard.route):
                (trial.passed if own.fires else trial.spared).append((cell, test))
            elif own.fires and test.outcome in RED_OUTCOMES | {"known-bug"}:
                trial.seen.append((cell, test))
        ids = {test.id for _, test, _ in cases}
        if trial.seen or trial.passed:
            _count_crashes_at_exit(trial)
            trial.escaped = self._same_as(trial.seen, lambda test: test.id in ids)
        self._hidden += _hidden(trial.seen, bug=guard.bug, guard=guard.where)
        about = " ".join(condition for group in guard.any_of for condition in group)
        found = list(self._judged(trial, None, about, guard=guard.where))
        if message := self._idle(guard, {own.fires for _, _, own in cases}, ids):
            found.append(Finding(kind="unmatched", guard=guard.where, message=message))
        label = f"{guard.reason}: "
        return [msgspec.structs.replace(f, message=label + f.message) for f in found]

    def _idle(self, guard: Guard, fired: set[bool], tests: set[str]) -> str | None:
        """Why a guard can make no difference between the cells that have its tests."""
        if guard.route:
            return None if True in fired else "no case of its test has that `route` parameter"
        files = {test.split("::")[0] for test in tests}
        places = [place for place in self._places if any(map(place.may_collect, files))]
        if not any(place.may_hold(group) for place in places for group in guard.any_of):
            names = self._misspelt([condition for group in guard.any_of for condition in group])
            effect = "its test never runs" if guard.unless else "it never skips"
            return f"that holds in no cell, so {effect}{names}"
        # A bare name is left alone: it spares those who run plain pytest without that package.
        versioned = any(set("<>=") & set(c) for group in guard.any_of for c in group)
        always = all(any(map(place.surely_holds, guard.any_of)) for place in places)
        if guard.unless and versioned and always and True not in fired:
            return "that holds in every cell, so it never skips"
        return None

    def _misspelt(self, conditions: Sequence[str]) -> str:
        known = sorted({name for place in self._places for name in place.facts})
        for name in unknown_names(conditions, self._places):
            advice = suggestion(name, known)
            return f"; no cell has {name!r} at all" + f", {advice}" * advice.startswith("did")
        return ""


def _count_crashes_at_exit(trial: _Trial) -> None:
    """Take the crash of a process at its exit for the work of the skipped tests that it ran.

    Such a test passes, so its skip would otherwise be called stale.
    """
    crashes = {}
    for cell in {cell.id: cell for cell, _ in trial.passed}.values():
        for test in cell.tests:
            if test.id == _AT_EXIT and test.outcome in RED_OUTCOMES:
                crashes[cell.id] = (cell, test)
    trial.passed = [case for case in trial.passed if case[0].id not in crashes]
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
    return has_verdict(cell) and bool(cell.tests) and not any(t.collection for t in cell.tests)


def _sightings(cases: Sequence[Case]) -> tuple[Sighting, ...]:
    return tuple(
        dict.fromkeys(Sighting(cell.id, test.id if test else None) for cell, test in cases)
    )
