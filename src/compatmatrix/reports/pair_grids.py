"""A matrix of pairs as producers by consumers. Pure."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from typing import NamedTuple

from compatmatrix.reports.short_names import Labels, Name, Names, Unnamed, short_names
from compatmatrix.results.pairs import consumer_of
from compatmatrix.results.record import CellResult

Texts = tuple[tuple[str, ...], ...]
"""A text for each place of a grid, row by row."""


class PairGrid(NamedTuple):
    producers: Names
    consumers: Names
    rows: list[list[CellResult | None]]
    """A row for each consumer, with its pair with each producer. None where there is no pair."""

    @property
    def pairs(self) -> list[CellResult]:
        return [pair for row in self.rows for pair in row if pair]

    @property
    def fixed(self) -> Labels:
        return self.consumers.fixed | self.producers.fixed

    def key(self) -> list[Name]:
        return [*self.producers.key(), *self.consumers.key()]

    def filled(self, fill: Callable[[CellResult], str]) -> Texts:
        """Return a text for each place. One that has no pair is empty."""
        return tuple(tuple(fill(pair) if pair else "" for pair in row) for row in self.rows)

    def only(self, rows: Sequence[int], columns: Sequence[int]) -> "PairGrid":
        kept = [[self.rows[row][column] for column in columns] for row in rows]
        return PairGrid(self.producers.only(columns), self.consumers.only(rows), kept)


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

    def as_producer(pair: CellResult) -> Unnamed:
        axes = pair.producer_axes
        # A record names the producer's matrix only in its axes, of which its own come first.
        matrix = next(iter(axes), "").partition(".")[0]
        return Unnamed(pair.producer or "", matrix, axes, shown(pair, axes))

    def as_consumer(pair: CellResult) -> Unnamed:
        return Unnamed(consumer_of(pair).name, pair.matrix, pair.axes, shown(pair, pair.axes))

    return PairGrid(
        short_names("producer", [as_producer(pair) for pair in producers.values()]),
        short_names("consumer", [as_consumer(pair) for pair in consumers.values()]),
        rows,
    )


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
