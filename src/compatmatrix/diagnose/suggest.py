"""Registry entries for a run's unexplained failures. Pure.

An entry covers each of its tests in each cell where its condition holds. No test that was seen to
pass may lie in that product, or the entry would hide it or be stale at once.
"""

import posixpath
import re
from collections.abc import Collection, Iterable, Iterator, Sequence

import msgspec

from compatmatrix.config.models import Bug
from compatmatrix.config.registry import WHOLE_CELL_STAGES
from compatmatrix.diagnose import entries
from compatmatrix.diagnose.evidence import got_past, separate_cells, stopped_at, unexplained
from compatmatrix.results.causes import headline, signature
from compatmatrix.results.record import PASSING_OUTCOMES, RED_OUTCOMES, CellResult, Run, TestResult
from compatmatrix.testing._coverage import glob_matches

_TITLE = 100
_ID_WORDS = 5
_WHOLE_CELL = ""
"""In place of a glob, for an entry that names no tests."""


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


def suggest(
    run: Run, earlier: Sequence[CellResult] = (), taken: Collection[str] = ()
) -> tuple[list[Suggestion], list[Leftover]]:
    """`earlier` has results of what this run left out; they count only as passes to spare."""
    suggester = _Suggester(run, earlier, {*taken, *run.bugs})
    for symptom in suggester.symptoms():
        for globs, failing, passing in suggester.alike(symptom):
            suggester.propose(symptom, globs, sorted(failing), sorted(passing))
    return suggester.suggestions, suggester.leftovers


class _Suggester:
    def __init__(self, run: Run, earlier: Sequence[CellResult], taken: set[str]) -> None:
        self._run, self._cells, self._taken = run, [*run.cells, *earlier], taken
        self.suggestions: list[Suggestion] = []
        self.leftovers: list[Leftover] = []
        self._under: dict[str, list[tuple[int, TestResult]]] = {}
        """By test, function, class, file and folder, the results in it."""
        for number, cell in enumerate(self._cells):
            for test in cell.tests:
                ends = [0, *(m.start() for m in re.finditer(r"::|/|\[", test.id)), len(test.id)]
                for end in ends:
                    self._under.setdefault(test.id[:end], []).append((number, test))

    def symptoms(self) -> list[_Symptom]:
        found: dict[tuple[str, str | None], _Symptom] = {}
        for number, cell in enumerate(self._run.cells):
            if cell.is_red and (stage := stopped_at(cell)):
                # What the cell asks for differs from cell to cell. The clash is what they share.
                line = cell.message.split("\n")[0].split(", but ", 1)[-1]
                pattern = entries.line_pattern(line)
                symptom = found.setdefault((pattern, stage), _Symptom(line, pattern, stage))
                symptom.failing.setdefault(_WHOLE_CELL, {})[number] = stage
            elif cell.is_red and not any(test.outcome in RED_OUTCOMES for test in cell.tests):
                self._leave(cell.message, "no test failed, so there is nothing to match", [number])
            for test in unexplained(cell, self._run.bugs, self._run.aliases):
                if test.outcome == "failed" and test.failures:
                    new = _Symptom(entries.telling_line(test), entries.error_pattern(test))
                elif test.collection:
                    reason = f"{test.id} died outside any test, where no entry can skip it"
                    self._leave(headline(test), reason, [number])
                    continue
                else:
                    new = _Symptom(headline(test), None)
                symptom = found.setdefault((new.pattern or signature(new.line), None), new)
                stages = symptom.failing.setdefault(_glob(test), {})
                stages[number] = (
                    test.stage if stages.get(number, test.stage) == test.stage else None
                )
        return list(found.values())

    def alike(self, symptom: _Symptom) -> list[tuple[list[str], set[int], set[int]]]:
        """Tests can share an entry unless one passes in a cell where another fails."""
        groups: list[tuple[list[str], set[int], set[int]]] = []
        for glob, failing in symptom.failing.items():
            passing = self._passing(symptom, glob)
            for globs, all_failing, all_passing in groups:
                clash = (all_failing | failing.keys()) & (all_passing | passing)
                if not clash and _WHOLE_CELL not in (glob, *globs):
                    globs.append(glob)
                    all_failing.update(failing)
                    all_passing.update(passing)
                    break
            else:
                groups.append(([glob], set(failing), passing))
        return groups

    def propose(
        self, symptom: _Symptom, globs: list[str], failing: list[int], passing: list[int]
    ) -> None:
        bad, good = ([self._cells[n] for n in numbers] for numbers in (failing, passing))
        separations = separate_cells(
            bad, good, self._run.aliases, entries.without_varying(symptom.line)
        )
        if len(globs) > 1 and not all(separation.fits for separation in separations):
            for glob in globs:  # Alone, a test has fewer passes to stay clear of.
                alone = sorted(symptom.failing[glob]), sorted(self._passing(symptom, glob))
                self.propose(symptom, [glob], *alone)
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
            stages = {s for g in own for n, s in symptom.failing[g].items() if n in numbers}
            bug = Bug(
                title=_title(symptom.line),
                unreported=True,
                when=separation.fits[0],
                error=symptom.pattern,
                tests=tuple(filter(None, self._shorter(own))),
                stage=symptom.cell_stage or _test_stage(stages),
                action="expect" if symptom.pattern else "skip",
            )
            cells = tuple(self._cells[number].id for number in numbers)
            self.suggestions.append(Suggestion(self._id(bug), bug, cells, separation.fits[1:]))

    def _passing(self, symptom: _Symptom, glob: str) -> set[int]:
        if symptom.cell_stage:
            return {n for n, cell in enumerate(self._cells) if got_past(cell, symptom.cell_stage)}
        # A skip must not hide a test that ends in any other way, even in a failure.
        spared = PASSING_OUTCOMES if symptom.pattern else PASSING_OUTCOMES | {"failed", "known-bug"}
        return {number for number, test in self._matching(glob) if test.outcome in spared}

    def _matching(self, glob: str) -> list[tuple[int, TestResult]]:
        if "*" in glob or "?" in glob:  # They are part of a test's id, and still act as wildcards.
            return [(n, test) for n, test in self._under[""] if glob_matches(glob, test.id)]
        return self._under.get(glob, [])

    def _shorter(self, globs: list[str]) -> Iterator[str]:
        """A function's name in place of its cases, where every case that was ever seen is one."""
        by_function: dict[str, list[str]] = {}
        for glob in globs:
            by_function.setdefault(glob.partition("[")[0], []).append(glob)
        for function, cases in by_function.items():
            whole = len(cases) > 1 and {t.id for _, t in self._matching(function)} == set(cases)
            yield from [function] if whole else cases

    def _id(self, bug: Bug) -> str:
        names = [re.split(r"[<>=!]", condition)[0] for condition in bug.when[:2]]
        words = re.findall(r"[a-z]{2,}", (bug.title.partition(": ")[2] or bug.title).lower())
        stem = "-".join([*dict.fromkeys([*names, *words])][:_ID_WORDS]) or "failure"
        ids = (f"{stem}-{n}" if n > 1 else stem for n in range(1, len(self._taken) + 2))
        bug_id = next(bug_id for bug_id in ids if bug_id not in self._taken)
        self._taken.add(bug_id)
        return bug_id

    def _leave(self, message: str, reason: str, numbers: Iterable[int]) -> None:
        cells = tuple(self._cells[number].id for number in numbers)
        self.leftovers.append(Leftover(message, reason, cells))


def _glob(test: TestResult) -> str:
    """A conftest.py that cannot be imported takes its whole folder with it."""
    if test.collection and posixpath.basename(test.id) == "conftest.py":
        return posixpath.dirname(test.id)
    return _WHOLE_CELL if test.id == "." or test.id.startswith("<") else test.id


def _test_stage(stages: set[str | None]) -> str | None:
    """In an entry, "resolve" and "install" mean a whole cell, whatever a test calls its stages."""
    (stage, *others) = stages
    return None if others or stage in WHOLE_CELL_STAGES else stage


def _title(line: str) -> str:
    title = entries.without_varying(line)
    return title if len(title) <= _TITLE else f"{title[:_TITLE].rsplit(' ', 1)[0]} ..."
