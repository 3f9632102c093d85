"""Each matrix for the page's script: the names of its cells, and the grids of its artifacts."""

from collections.abc import Iterator, Sequence
from typing import Any

from compatmatrix.reports.artifact_grids import ArtifactGrid, Entry, artifact_grids
from compatmatrix.reports.html.strings import Strings
from compatmatrix.reports.measurements import number
from compatmatrix.reports.pair_grids import PairGrid, are_pairs, by_matrix, pair_grid
from compatmatrix.reports.short_names import Unnamed, short_names
from compatmatrix.reports.text import clipped
from compatmatrix.results.pairs import all_axes
from compatmatrix.results.record import CellResult, Run

_MEASUREMENT_BYTES = 2**20
"""It is for the whole page."""


def matrices(run: Run, strings: Strings) -> list[dict[str, Any]]:
    positions = {cell.id: position for position, cell in enumerate(run.cells)}
    full_size = strings.size + _MEASUREMENT_BYTES

    def member(cell: CellResult, labels: Sequence[str]) -> list[int]:
        """Return the position of a cell, then its label under each title."""
        return [positions[cell.id], *(strings.add(label, 200) for label in labels)]

    def place(pair: CellResult, entry: Entry) -> list[int]:
        """Return the position of a pair, its word, then each measurement's name and value."""
        texts = [entry.word]
        for test in entry.tests:
            for name, value in test.measurements.items():
                if strings.size < full_size:
                    texts += [name, number(value)]
        return [positions[pair.id], *map(strings.add, texts)]

    def figure(artifact: ArtifactGrid) -> dict[str, Any]:
        places = [place(pair, artifact.entries[pair.id]) for pair in artifact.grid.pairs]
        return {"name": clipped(artifact.name, 400), "places": places}

    def of_pairs(grid: PairGrid) -> dict[str, Any]:
        return {
            "ownTitles": _clipped(grid.consumers.titles),
            "producerTitles": _clipped(grid.producers.titles),
            "members": [member(pair, labels) for pair, labels in _labelled_pairs(grid)],
            "artifacts": [figure(artifact) for artifact in artifact_grids(grid)],
        }

    def of_cells(cells: Sequence[CellResult]) -> dict[str, Any]:
        unnamed = [Unnamed(cell.id, cell.matrix, all_axes(cell), all_axes(cell)) for cell in cells]
        names = short_names("cell", unnamed)
        named = zip(cells, names.members, strict=True)
        return {
            "ownTitles": _clipped(names.titles),
            "producerTitles": [],
            "members": [member(cell, name.labels) for cell, name in named],
            "artifacts": [],
        }

    found = []
    for name, cells in by_matrix(run.cells).items():
        layout = of_pairs(pair_grid(cells)) if are_pairs(cells) else of_cells(cells)
        found.append({"name": clipped(name, 400), **layout})
    return found


def _labelled_pairs(grid: PairGrid) -> Iterator[tuple[CellResult, tuple[str, ...]]]:
    for consumer, row in zip(grid.consumers.members, grid.rows, strict=True):
        for producer, pair in zip(grid.producers.members, row, strict=True):
            if pair:
                yield pair, consumer.labels + producer.labels


def _clipped(titles: Sequence[str]) -> list[str]:
    return [clipped(title, 200) for title in titles]
