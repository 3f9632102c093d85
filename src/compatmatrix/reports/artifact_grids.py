"""What each pair made of each artifact. Pure."""

from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from compatmatrix.reports.pair_grids import PairGrid, Texts
from compatmatrix.results.pairs import lacks_only_artifacts
from compatmatrix.results.record import CellResult, TestResult

UNTESTED = "untested"
_WORST_FIRST = (
    "crashed",
    "timeout",
    "failed",
    "not-run",
    "known-bug",
    "flaky",
    "stale",
    "passed",
    "skipped",
)
_MISSING_WORDS = {"not-run": "missing", "known-bug": "missing (bug)", "skipped": "missing (skip)"}


class Entry(NamedTuple):
    """What became of one artifact in one pair."""

    outcome: str
    """A test's outcome, the status of a pair that gave it none, or `UNTESTED`."""
    tests: tuple[TestResult, ...] = ()
    is_missing: bool = False
    """The producer did not make it, and the outcome is that of the producer's test."""

    @property
    def word(self) -> str:
        return word_for(self.outcome, self.is_missing)


def word_for(outcome: str, is_missing: bool) -> str:
    """Return an outcome, or a word such as "missing (bug)" if it is that of the producer's test."""
    return _MISSING_WORDS.get(outcome, "missing") if is_missing else outcome


class Cases:
    """The tests of one pair, by the artifact that they are for."""

    def __init__(self, pair: CellResult) -> None:
        self._pair = pair
        self._has_no_verdict = pair.status in ("error", "cancelled")
        self._has_no_verdict &= not lacks_only_artifacts(pair)
        self.by_artifact: dict[str, list[TestResult]] = {}
        # A file that did not import, or a producer's test that ended early, may concern any.
        self._general: list[TestResult] = []
        for test in pair.tests:
            if test.artifact:
                self.by_artifact.setdefault(test.artifact, []).append(test)
            elif test.collection:
                self._general.append(test)

    def entry(self, artifact: str) -> Entry:
        cases = self.by_artifact.get(artifact, [])
        missing = [test for test in cases if test.lacks_artifact]
        if missing:
            return Entry(_worst(missing), tuple(missing), is_missing=True)
        unnamed = [test for test in self._general if test.lacks_artifact]
        if unnamed and not cases:
            return Entry(_worst(unnamed), tuple(unnamed), is_missing=True)
        tests = [*cases, *(test for test in self._general if not test.lacks_artifact)]
        outcome = _worst(tests) if tests else UNTESTED
        looks_fine = outcome in ("passed", "flaky", "stale", UNTESTED)
        if not self._pair.tests or (self._has_no_verdict and looks_fine):
            outcome = self._pair.status if self._pair.status != "passed" else UNTESTED
        return Entry(outcome, tuple(tests))

    def entry_without_case(self) -> Entry:
        """Return the entry of any artifact for which the pair has no case."""
        return self.entry("")


class ArtifactGrid(NamedTuple):
    name: str
    grid: PairGrid
    """The rows and columns that say something of this artifact."""
    entries: dict[str, Entry]
    """By the id of each pair in the grid."""

    def filled(self, fill: Callable[[CellResult, Entry], str]) -> Texts:
        return self.grid.filled(lambda pair: fill(pair, self.entries[pair.id]))


class Alike(NamedTuple):
    """Artifacts that fared alike, in the same pairs."""

    artifacts: list[str]
    grid: PairGrid
    texts: Texts


def artifact_grids(grid: PairGrid) -> Iterator[ArtifactGrid]:
    """Yield a grid for each artifact, less the rows and columns in which no pair tested it.

    A pair that broke before it could say what it tests keeps its row or column, if the other one
    is kept: it may have been meant to test this artifact.
    """
    cases = {pair.id: Cases(pair) for pair in grid.pairs}
    tested_at: dict[str, list[tuple[int, int]]] = {}
    broken_rows: dict[int, set[int]] = {}  # By column.
    broken_columns: dict[int, set[int]] = {}  # By row.
    for row, column, pair in _places(grid):
        for name, tests in cases[pair.id].by_artifact.items():
            places = tested_at.setdefault(name, [])
            if any(test.outcome != "skipped" for test in tests):
                places.append((row, column))
        other = cases[pair.id].entry_without_case()
        if other.outcome not in (UNTESTED, "skipped"):
            broken_columns.setdefault(row, set()).add(column)
            if not other.is_missing:
                broken_rows.setdefault(column, set()).add(row)
    for name, places in sorted(tested_at.items()):
        rows = {row for row, _ in places}
        columns = {column for _, column in places}
        kept_rows = rows.union(*(broken_rows.get(column, ()) for column in columns))
        kept_columns = columns.union(*(broken_columns.get(row, ()) for row in rows))
        part = grid.only(sorted(kept_rows), sorted(kept_columns))
        yield ArtifactGrid(name, part, {pair.id: cases[pair.id].entry(name) for pair in part.pairs})


def alike_artifacts(grid: PairGrid, fill: Callable[[CellResult, Entry], str]) -> list[Alike]:
    """Group the artifacts whose grids are the same once `fill` has worded each entry."""
    groups: dict[tuple[tuple[str, ...], Texts], Alike] = {}
    for artifact in artifact_grids(grid):
        texts = artifact.filled(fill)
        key = (tuple(artifact.entries), texts)
        groups.setdefault(key, Alike([], artifact.grid, texts)).artifacts.append(artifact.name)
    return list(groups.values())


def _places(grid: PairGrid) -> Iterator[tuple[int, int, CellResult]]:
    for row, pairs in enumerate(grid.rows):
        for column, pair in enumerate(pairs):
            if pair:
                yield row, column, pair


def _worst(tests: Iterable[TestResult]) -> str:
    return min((test.outcome for test in tests), key=_WORST_FIRST.index)
