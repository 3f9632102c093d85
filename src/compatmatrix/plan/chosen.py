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
    by_label = {name: {label_of(v): v for v in values} for name, values in planner.axes.items()}
    return [{name: by_label[name][row[name]] for name in planner.axes} for row in rows]
