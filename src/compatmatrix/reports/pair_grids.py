"""A matrix of pairs as producers by consumers, and what each pair made of each artifact. Pure."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from compatmatrix.results.pairs import consumer_of, lacks_only_artifacts
from compatmatrix.results.record import CellResult, TestResult

UNTESTED = "untested"
_NO_LABEL = "-"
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

Labels = dict[str, str]


class Entry(NamedTuple):
    """What became of one artifact in one pair."""

    outcome: str
    """A test's outcome, the status of a pair that gave it none, or `UNTESTED`."""
    tests: tuple[TestResult, ...] = ()
    is_missing: bool = False
    """The producer did not make it, and the outcome is that of the producer's test."""

    @property
    def word(self) -> str:
        return _MISSING_WORDS.get(self.outcome, "missing") if self.is_missing else self.outcome


class Side(NamedTuple):
    """The producers or the consumers of a grid."""

    fixed: Labels
    """The axes on which all of them agree."""
    titles: list[str]
    """The axes that tell them apart. There is at least one."""
    labels: list[list[str]]
    """For each of them, a label under each title."""


class PairGrid(NamedTuple):
    producers: Side
    consumers: Side
    rows: list[list[CellResult | None]]
    """A row for each consumer, with its pair with each producer. None where there is no pair."""
    artifacts: list[str]

    @property
    def pairs(self) -> list[CellResult]:
        return [pair for row in self.rows for pair in row if pair]

    def filled(self, fill: Callable[[CellResult], str]) -> tuple[tuple[str, ...], ...]:
        """Return a text for each place. One that has no pair is empty."""
        return tuple(tuple(fill(pair) if pair else "" for pair in row) for row in self.rows)


def by_matrix(cells: Iterable[CellResult]) -> dict[str, list[CellResult]]:
    matrices: dict[str, list[CellResult]] = {}
    for cell in cells:
        matrices.setdefault(cell.matrix, []).append(cell)
    return matrices


def are_pairs(cells: Sequence[CellResult]) -> bool:
    return all(cell.producer for cell in cells)


def pair_grid(
    pairs: Sequence[CellResult], version: Callable[[CellResult, Labels], Labels] | None = None
) -> PairGrid:
    """Lay out the pairs of one matrix. `version` may turn the labels of a pair into others."""
    producers = _examples(pairs, lambda pair: pair.producer)
    consumers = _examples(pairs, consumer_of)
    places: dict[Hashable, CellResult] = {
        (consumer_of(pair), pair.producer): pair for pair in pairs
    }
    rows = []
    for consumer in consumers:
        rows.append([places.get((consumer, producer)) for producer in producers])

    def shown(pair: CellResult, labels: Labels) -> Labels:
        return version(pair, labels) if version else labels

    producer_side = _side(
        "producer",
        [pair.producer or "" for pair in producers.values()],
        [shown(pair, pair.producer_axes) for pair in producers.values()],
    )
    consumer_side = _side(
        "consumer",
        [consumer_of(pair).name for pair in consumers.values()],
        [shown(pair, pair.axes) for pair in consumers.values()],
    )
    names = {test.artifact for pair in pairs for test in pair.tests if test.artifact}
    return PairGrid(producer_side, consumer_side, rows, sorted(names))


def entries(pair: CellResult, artifacts: Iterable[str]) -> dict[str, Entry]:
    """Return what became of each of these artifacts in a pair."""
    cases: dict[str | None, list[TestResult]] = {}
    for test in pair.tests:
        if test.artifact or test.collection:
            cases.setdefault(test.artifact, []).append(test)
    # A file that did not import, or a producer's test that ended early, may concern any artifact.
    general = cases.get(None, [])
    return {name: _entry(pair, cases.get(name, []), general) for name in artifacts}


def _entry(pair: CellResult, cases: list[TestResult], general: list[TestResult]) -> Entry:
    missing = [test for test in cases if test.lacks_artifact]
    if missing:
        return Entry(_worst(missing), tuple(missing), is_missing=True)
    tests = [*cases, *(test for test in general if not test.lacks_artifact)]
    unnamed = [test for test in general if test.lacks_artifact]
    if unnamed and not cases:
        return Entry(_worst(unnamed), tuple(unnamed), is_missing=True)
    outcome = _worst(tests) if tests else UNTESTED
    has_no_verdict = pair.status in ("error", "cancelled") and not lacks_only_artifacts(pair)
    if not pair.tests or (has_no_verdict and outcome in ("passed", "flaky", "stale", UNTESTED)):
        outcome = pair.status if pair.status != "passed" else UNTESTED
    return Entry(outcome, tuple(tests))


def _worst(tests: Iterable[TestResult]) -> str:
    return min((test.outcome for test in tests), key=_WORST_FIRST.index)


def _examples(
    pairs: Sequence[CellResult], key: Callable[[CellResult], Hashable]
) -> dict[Hashable, CellResult]:
    """Return a pair for each key: one that was resolved if there is any, since it knows more."""
    examples: dict[Hashable, CellResult] = {}
    for pair in pairs:
        example = examples.setdefault(key(pair), pair)
        if pair.packages and not example.packages:
            examples[key(pair)] = pair
    return examples


def _side(role: str, names: list[str], members: list[Labels]) -> Side:
    """Label the members by the axes in which they differ, or by name if those do not suffice."""
    axes = list(dict.fromkeys(axis for labels in members for axis in labels))
    values = {axis: {labels.get(axis, _NO_LABEL) for labels in members} for axis in axes}
    titles = [axis for axis in axes if len(values[axis]) > 1] or axes[-1:]
    fixed = {axis: members[0][axis] for axis in axes if axis not in titles}
    rows = [[labels.get(axis, _NO_LABEL) for axis in titles] for labels in members]
    if not titles or len({tuple(row) for row in rows}) < len(rows):
        named = [[name, *row] for name, row in zip(names, rows, strict=True)]
        return Side(fixed, [role, *titles], named)
    return Side(fixed, titles, rows)
