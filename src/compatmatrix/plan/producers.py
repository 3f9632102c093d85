"""A producer's cells, as further axes of the matrix that consumes them."""

import functools
from collections.abc import Mapping, Sequence

from compatmatrix.plan.axes import Value, label_of
from compatmatrix.plan.cells import Cell
from compatmatrix.shared.conditions import producer_name, seen_by_consumer

Labels = dict[str, str]


class Producers:
    """The cells that a matrix consumes, each at a point of axes such as `export.numpy`.

    A strategy can so cover pairs of values across both sides. Explicit cells need not share any
    axes, so a producer that has some is one axis, whose values are the ids of its cells.
    """

    def __init__(self, matrix: str, cells: Sequence[Cell], has_explicit_cells: bool) -> None:
        self.matrix = matrix
        self.points = [seen_by_consumer(matrix, cell.all_axes) for cell in cells]
        if has_explicit_cells or not _tell_apart(self.points):
            self.points = [{producer_name(matrix, "cell"): cell.id} for cell in cells]
        self.axes: dict[str, list[Value]] = {}
        for name in self.points[0] if cells else ():
            self.axes[name] = list(dict.fromkeys(point[name] for point in self.points))
        self._cells = {
            self._labels(point): cell for point, cell in zip(self.points, cells, strict=True)
        }
        self._facts_at = functools.cache(self._shared_facts)
        self.every_fact = [seen_by_consumer(matrix, cell.facts) for cell in cells]

    def cell_at(self, point: Mapping[str, Value]) -> Cell | None:
        return self._cells.get(self._labels(point))

    def has_cell_with(self, point: Mapping[str, Value]) -> bool:
        """Return whether a cell has the values of this point, which may lack some axes."""
        return self._facts_at(self._labels(point)) is not None

    def facts(self, point: Mapping[str, Value]) -> dict[str, str]:
        """Return the facts that are true of every cell with the values of this point."""
        return self._facts_at(self._labels(point)) or {}

    def _labels(self, point: Mapping[str, Value]) -> tuple[str | None, ...]:
        return tuple(label_of(point[name]) if name in point else None for name in self.axes)

    def _shared_facts(self, labels: tuple[str | None, ...]) -> dict[str, str] | None:
        if labels in self._cells:
            return seen_by_consumer(self.matrix, self._cells[labels].facts)
        fitting = [
            set(cell.facts.items())
            for own, cell in self._cells.items()
            if all(label in (None, value) for label, value in zip(labels, own, strict=True))
        ]
        if not fitting:
            return None
        return seen_by_consumer(self.matrix, dict(set.intersection(*fitting)))


def _tell_apart(points: Sequence[Labels]) -> bool:
    """Return whether the points have the same axes, and no two have the same values."""
    has_same_axes = len({frozenset(point) for point in points}) == 1
    return has_same_axes and len({frozenset(point.items()) for point in points}) == len(points)
