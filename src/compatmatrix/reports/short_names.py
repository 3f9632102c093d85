"""The shortest names that tell cells apart, for the rows and columns of a grid. Pure."""

from collections.abc import Sequence
from typing import NamedTuple

from compatmatrix.plan.ids import cell_id

_MOST_AXES = 3
"""A cell that differs in more axes than this is named by only those that it takes."""

Labels = dict[str, str]


class Unnamed(NamedTuple):
    """A cell, or one side of a pair."""

    id: str
    matrix: str
    axes: Labels
    """As the matrix file spells them."""
    shown: Labels
    """The same axes, as the report spells them."""

    @property
    def short_id(self) -> str:
        return self.id.removeprefix(f"{self.matrix}-")

    @property
    def has_label(self) -> bool:
        """Whether it is an explicit cell whose label stands for some of its axes in its id."""
        axes = [(name.rpartition(".")[2], label) for name, label in self.axes.items()]
        parts = [cell_id([], [axis]) for axis in axes]
        return any(f"-{part}-" not in f"{self.id}-" for part in parts if part)


class Name(NamedTuple):
    labels: tuple[str, ...]
    """One for each title."""
    rest: Labels
    """The axes in which the cell differs from others, and which the labels leave out."""
    kind: tuple[str, ...]
    """The names of its axes. Cells of different kinds, such as two runtimes, are no series."""

    @property
    def text(self) -> str:
        return ", ".join(self.labels)


class Names(NamedTuple):
    fixed: Labels
    """The axes on which all the cells agree."""
    titles: tuple[str, ...]
    """The axes that tell them apart, or the one word for what they are."""
    members: tuple[Name, ...]

    def only(self, positions: Sequence[int]) -> "Names":
        return self._replace(members=tuple(self.members[position] for position in positions))

    def key(self) -> list[Name]:
        """Return the names that leave axes out, and so need explaining."""
        return [name for name in self.members if name.rest]


def axes_text(axes: Labels) -> str:
    return ", ".join(f"{name} {label}" for name, label in axes.items())


def short_names(role: str, cells: Sequence[Unnamed]) -> Names:
    """Name cells by a column for each axis where they share their axes, and else by one text.

    `role` is the title of that one text, such as "producer".
    """
    axes = list(dict.fromkeys(axis for cell in cells for axis in cell.shown))
    varying = [axis for axis in axes if _count_labels(cells, axis) > 1]
    unlabelled = [cell for cell in cells if not cell.has_label]
    telling = _telling_axes(unlabelled, varying) or axes[-1:]
    share_axes = all(axis in cell.shown for cell in cells for axis in telling)
    if telling and share_axes and len(unlabelled) == len(cells):
        titles = tuple(telling)
        names = [_by_columns(cell, telling, varying) for cell in cells]
    else:
        titles = (role,)
        names = [_by_text(cell, telling, varying) for cell in cells]
    if len({name.labels for name in names}) < len(names):
        titles = (role,)
        names = [_by_id(cell, varying) for cell in cells]
    fixed = [axis for axis in axes if axis not in varying and axis not in titles]
    return Names(_picked(cells[0], fixed), titles, tuple(names))


def _count_labels(cells: Sequence[Unnamed], axis: str) -> int:
    return len({cell.shown.get(axis) for cell in cells})


def _picked(cell: Unnamed, axes: Sequence[str]) -> Labels:
    return {axis: cell.shown[axis] for axis in axes if axis in cell.shown}


def _telling_axes(cells: Sequence[Unnamed], varying: list[str]) -> list[str]:
    """Return the axes to name cells by. Of too many, those with the fewest labels go first."""
    if all(len(_picked(cell, varying)) <= _MOST_AXES for cell in cells):
        return varying
    kept = varying
    for candidate in sorted(varying, key=lambda axis: _count_labels(cells, axis)):
        others = [axis for axis in kept if axis != candidate]
        names = {axes_text(_picked(cell, others)) for cell in cells}
        if len(names) == len(cells) and "" not in names:
            kept = others
    return kept


def _by_columns(cell: Unnamed, telling: list[str], varying: list[str]) -> Name:
    labels = tuple(_picked(cell, telling).values())
    left_out = [axis for axis in varying if axis not in telling]
    return Name(labels, _picked(cell, left_out), tuple(cell.axes))


def _by_text(cell: Unnamed, telling: list[str], varying: list[str]) -> Name:
    text = axes_text(_picked(cell, telling))
    if cell.has_label or not text:
        return _by_id(cell, varying)
    return _by_columns(cell, telling, varying)._replace(labels=(text,))


def _by_id(cell: Unnamed, varying: list[str]) -> Name:
    return Name((cell.short_id,), _picked(cell, varying), tuple(cell.axes))
