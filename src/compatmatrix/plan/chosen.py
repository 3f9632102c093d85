"""The part of a product that a strategy chose, in a form that can be locked."""

from collections.abc import Sequence

import msgspec

from compatmatrix.plan.axes import label_of
from compatmatrix.plan.planner import Planner, Point

Labels = dict[str, str]


class Clash(msgspec.Struct, frozen=True):
    """Values that cannot be in one cell."""

    values: Labels
    reason: str


class Chosen(msgspec.Struct, frozen=True):
    rows: list[Labels]
    impossible: list[Labels] = []
    """Pairs that no feasible cell has."""
    undecided: list[Labels] = []
    """Pairs, or whole cells, that got no answer."""
    clashes: list[list[Clash]] = []
    """For each of `impossible`, the clashes that leave it no cell. An older plan has none."""


def points(planner: Planner, rows: Sequence[Labels]) -> list[Point]:
    """Turn rows of labels back into the values of the planner's axes."""
    by_label = {}
    for name, values in planner.axes.items():
        by_label[name] = {label_of(value): value for value in values}

    def point(row: Labels) -> Point:
        return {name: values[row[name]] for name, values in by_label.items()}

    return [point(row) for row in rows]
