"""Registry entries for a run's unexplained failures. Pure.

An entry covers each of its tests in each cell where its condition holds. No test that was seen to
pass may lie in that product, or the entry would hide it or be stale at once.
"""

import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence

import msgspec

from compatmatrix.config.models import Bug
from compatmatrix.diagnose.case_globs import globs_for_cases
from compatmatrix.diagnose.error_patterns import Sighting, error_pattern, shape_of
from compatmatrix.diagnose.error_tokens import is_assertion, without_varying
from compatmatrix.diagnose.evidence import got_past, separate_cells, stopped_at, unexplained
from compatmatrix.diagnose.faults import (
    WHOLE_CELL,
    Seen,
    by_pattern,
    glob_for,
    shared_stage,
    versions_of,
)
from compatmatrix.results.causes import each_failure, headline, signature
from compatmatrix.results.record import PASSING_OUTCOMES, RED_OUTCOMES, CellResult, Run, TestResult
from compatmatrix.results.supply import had_gaps, had_red_producer
from compatmatrix.shared.bug_scope import glob_matches
from compatmatrix.shared.conditions import normalise
from compatmatrix.shared.test_ids import TestId

_TITLE = 100
_ID_WORDS = 5
_CASES_LISTED = 5


class Suggestion(msgspec.Struct, frozen=True):
    id: str
    bug: Bug
    cells: tuple[str, ...]
    """Those that it explains."""
    also_fits: tuple[tuple[str, ...], ...]
    """Other conditions, as simple as its own, that the evidence does not rule out."""


class Leftover(msgspec.Struct, frozen=True):
    """A failure that no entry can cover honestly."""

    message: str
    reason: str
    cells: tuple[str, ...]


class _Symptom(msgspec.Struct):
    line: str
    pattern: str | None
    """None for a crash or a hang."""
    cell_stage: str | None = None
    failing: dict[str, dict[int, str | None]] = {}
    """By glob, the numbers of the cells that show it, each with the stage."""

    def add(self, number: int, test: TestResult) -> None:
        stages = self.failing.setdefault(glob_for(test), {})
        if stages.setdefault(number, test.stage) != test.stage:
            stages[number] = None  # It fails in several stages of that cell.


class _Group(msgspec.Struct):
    """Tests that can share an entry, and the numbers of the cells where they fail and pass."""

    globs: list[str]
    failing: set[int]
    passing: set[int]


def suggest(
    run: Run, earlier: Sequence[CellResult] = (), taken: Collection[str] = ()
) -> tuple[list[Suggestion], list[Leftover]]:
    """Return entries for a run's unexplained failures, and the failures that can have none.

    `earlier` has the results of earlier runs, newest first. They get no entries. They show where
    a test passes, and which numbers in its error change from run to run.
    """
    suggester = _Suggester(run, earlier, {*taken, *run.bugs})
    for symptom in suggester.symptoms():
        for group in suggester.groups(symptom):
            suggester.propose(symptom, group)
    return suggester.suggestions, suggester.leftovers


class _Suggester:
    def __init__(self, run: Run, earlier: Sequence[CellResult], taken: set[str]) -> None:
        self._run = run
        self._cells = [*run.cells, *earlier]
        self._taken = taken
        self.suggestions: list[Suggestion] = []
        self.leftovers: list[Leftover] = []
        self._under: dict[str, list[tuple[int, TestResult]]] = {}
        """By test, function, class, file and folder, the results in it."""
        for number, test in self._standing_results():
            separators = [match.start() for match in re.finditer(r"::|/|\[", test.id)]
            for end in [0, *separators, len(test.id)]:
                self._under.setdefault(test.id[:end], []).append((number, test))

    def symptoms(self) -> list[_Symptom]:
        raised: list[Seen] = []
        deaths: dict[str, _Symptom] = {}
        for number, cell in enumerate(self._run.cells):
            has_red_test = any(test.outcome in RED_OUTCOMES for test in cell.tests)
            # What a producer did to its pairs is drafted, or left, in the producer.
            if cell.is_red and not (has_red_test or stopped_at(cell) or had_red_producer(cell)):
                self._leave(cell.message, "no test failed, so there is nothing to match", [number])
            for test in unexplained(cell, self._run.bugs, self._run.aliases):
                line = headline(test)
                if test.outcome == "failed" and test.failures:
                    raised += [Seen(number, failure) for failure in each_failure(test)]
                elif test.collection:
                    reason = f"{test.id} died outside any test, where no entry can skip it"
                    self._leave(line, reason, [number])
                else:
                    deaths.setdefault(signature(line), _Symptom(line, None)).add(number, test)
        return [*self._errors(raised), *deaths.values(), *self._stopped_cells()]

    def groups(self, symptom: _Symptom) -> list[_Group]:
        """Group the tests. They can share an entry unless one passes where another fails."""
        groups: list[_Group] = []
        for glob in symptom.failing:
            alone = self._alone(symptom, glob)
            for group in groups:
                clash = (group.failing | alone.failing) & (group.passing | alone.passing)
                if not clash and WHOLE_CELL not in (glob, *group.globs):
                    group.globs.append(glob)
                    group.failing |= alone.failing
                    group.passing |= alone.passing
                    break
            else:
                groups.append(alone)
        return groups

    def propose(self, symptom: _Symptom, group: _Group) -> None:
        """Add the entries that a group needs to `suggestions`, or the reason to `leftovers`."""
        globs = group.globs
        failing = sorted(group.failing)
        bad = [self._cells[number] for number in failing]
        good = [self._cells[number] for number in sorted(group.passing)]
        separations = separate_cells(bad, good, self._run.aliases, without_varying(symptom.line))
        if len(globs) > 1 and not all(separation.fits for separation in separations):
            for glob in globs:  # Alone, a test has fewer passes to stay clear of.
                self.propose(symptom, self._alone(symptom, glob))
            return
        for separation in separations:
            numbers = [failing[index] for index in separation.failing]
            if not separation.fits:
                reason = (
                    f"{globs[0] or 'it'} passes in a cell that has all the same versions, so it "
                    "is flaky, or hangs on a variable or on a package being absent"
                )
                self._leave(symptom.line, reason, numbers)
                continue
            own = [glob for glob in globs if symptom.failing[glob].keys() & numbers]
            stages: set[str | None] = set()
            for glob in own:
                by_cell = symptom.failing[glob]
                stages.update(by_cell[number] for number in numbers if number in by_cell)
            bug = Bug(
                title=_title(symptom.line),
                unreported=True,
                when=separation.fits[0],
                error=symptom.pattern,
                tests=tuple(filter(None, self._shorter(own))),
                stage=symptom.cell_stage or shared_stage(stages),
                action="expect" if symptom.pattern else "skip",
            )
            cells = tuple(self._cells[number].id for number in numbers)
            self.suggestions.append(Suggestion(self._id(bug), bug, cells, separation.fits[1:]))

    def _alone(self, symptom: _Symptom, glob: str) -> _Group:
        return _Group([glob], set(symptom.failing[glob]), self._passing(symptom, glob))

    def _standing_results(self) -> Iterator[tuple[int, TestResult]]:
        """Yield this run's results, and earlier ones that no later run of those versions has."""
        told: dict[Hashable, set[str]] = {}
        for number, cell in enumerate(self._cells):
            known = told.setdefault(versions_of(cell), set())
            for test in cell.tests:
                # A file that no longer loads has a result in place of its tests.
                is_news = test.id not in known and TestId.parse(test.id).path not in known
                if is_news or number < len(self._run.cells):
                    yield number, test
            known.update(test.id for test in cell.tests if _has_own_outcome(test))

    def _errors(self, raised: list[Seen]) -> Iterator[_Symptom]:
        for pattern, failures in by_pattern([*raised, *self._repeats(raised)], self._cells).items():
            current = [one for one in failures if one.result < len(self._run.cells)]
            if current:
                symptom = _Symptom(headline(current[0].test), pattern)
                for one in current:
                    symptom.add(one.result, one.test)
                yield symptom

    def _repeats(self, raised: list[Seen]) -> Iterator[Seen]:
        """Yield the earlier failures that differ from one of this run at most in their numbers.

        Assertions are left out: their values change with each edit to the code under test.
        """
        versions = [versions_of(cell) for cell in self._cells]

        def key(number: int, failure: TestResult) -> Hashable:
            return versions[number], failure.id, shape_of(failure.message)

        wanted = {key(one.result, one.test) for one in raised if not is_assertion(one.test.message)}
        ids = {one.test.id for one in raised}
        for number in range(len(self._run.cells), len(self._cells)):
            for test in self._cells[number].tests:
                if test.id in ids and test.failures:
                    for failure in each_failure(test):
                        if key(number, failure) in wanted:
                            yield Seen(number, failure)

    def _stopped_cells(self) -> Iterator[_Symptom]:
        alike: dict[tuple[Hashable, str], dict[int, str]] = {}
        for number, cell in enumerate(self._run.cells):
            if cell.is_red and (stage := stopped_at(cell)):
                # What the cell asks for differs from cell to cell. The clash is what they share.
                line = cell.message.split("\n")[0].split(", but ", 1)[-1]
                alike.setdefault((shape_of(line), stage), {})[number] = line
        for (_, stage), lines in alike.items():
            sightings = [Sighting(line) for line in lines.values()]
            pattern = error_pattern(sightings, from_line_start=False)
            failing: dict[int, str | None] = dict.fromkeys(lines, stage)
            yield _Symptom(sightings[0].text, pattern, stage, {WHOLE_CELL: failing})

    def _got_past(self, stage: str) -> set[int]:
        """Return the cells that got past a stage, by their latest results."""
        known = set()
        numbers = set()
        for number, cell in enumerate(self._cells):
            # A conflict has no versions, only the labels that its id is made of.
            key = cell.id if stage == "resolve" else (cell.id, versions_of(cell))
            if cell.status != "cancelled" and key not in known:
                known.add(key)
                if got_past(cell, stage):
                    numbers.add(number)
        return numbers

    def _passing(self, symptom: _Symptom, glob: str) -> set[int]:
        if symptom.cell_stage:
            return self._got_past(symptom.cell_stage)
        # A skip must not hide a test that ends in any other way, even in a failure.
        spared = PASSING_OUTCOMES if symptom.pattern else PASSING_OUTCOMES | {"failed", "known-bug"}
        return {
            number
            for number, test in self._matching(glob)
            if test.outcome in spared and _has_own_outcome(test)
        }

    def _matching(self, glob: str) -> list[tuple[int, TestResult]]:
        if "*" in glob or "?" in glob:  # They are part of a test's id, and still act as wildcards.
            return [(n, test) for n, test in self._under[""] if glob_matches(glob, test.id)]
        return self._under.get(glob, [])

    def _shorter(self, globs: list[str]) -> Iterator[str]:
        """Yield the globs, with a function in place of its cases if they are all that it has.

        Otherwise a long list of cases is shortened, by globs that match no other known case.
        """
        by_function: dict[str, list[str]] = {}
        for glob in globs:
            by_function.setdefault(str(TestId.parse(glob).function), []).append(glob)
        for function, cases in by_function.items():
            results = self._matching(function)
            cells = (self._cells[number] for number, _ in results)
            saw_all = any(not (cell.partial or had_gaps(cell)) for cell in cells)
            others = {test.id for _, test in results} - set(cases)
            if len(cases) > 1 and saw_all and not others:
                yield function
            elif len(cases) > _CASES_LISTED and saw_all:
                yield from globs_for_cases(cases, others)
            else:
                yield from cases

    def _id(self, bug: Bug) -> str:
        names = [normalise(re.split(r"[<>=!]", condition)[0]) for condition in bug.when[:2]]
        _, _, message = bug.title.partition(": ")
        words = re.findall(r"[a-z]{2,}", (message or bug.title).lower())
        distinct = list(dict.fromkeys([*names, *words]))
        stem = "-".join(distinct[:_ID_WORDS]) or "failure"
        bug_id = stem
        copies = 1
        while bug_id in self._taken:
            copies += 1
            bug_id = f"{stem}-{copies}"
        self._taken.add(bug_id)
        return bug_id

    def _leave(self, message: str, reason: str, numbers: Iterable[int]) -> None:
        cells = tuple(self._cells[number].id for number in numbers)
        self.leftovers.append(Leftover(message, reason, cells))


def _has_own_outcome(test: TestResult) -> bool:
    return test.outcome != "not-run" and not test.lacks_artifact


def _title(line: str) -> str:
    title = without_varying(line)
    return title if len(title) <= _TITLE else f"{title[:_TITLE].rsplit(' ', 1)[0]} ..."
