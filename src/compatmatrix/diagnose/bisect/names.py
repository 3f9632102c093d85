"""A search's names for packages. One of a producer is `export.numpy`, as in a condition. Pure."""

import re
from collections.abc import Mapping, Sequence

from compatmatrix.plan.cells import Cell
from compatmatrix.results.record import CellResult
from compatmatrix.shared.conditions import name_among, normalise

Aliases = Mapping[str, Sequence[str]]

_NAME = re.compile(r"[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?")


def package_meant(text: str, cell: Cell) -> str:
    """Return the name of the package that the user typed, which may be a producer's."""
    return name_among(text, cell.facts) if _NAME.fullmatch(text) else normalise(text)


def split(name: str) -> tuple[str, str]:
    """Return a name's prefix, such as "export." or "", and the name that its own cell uses."""
    matrix, dot, own = name.rpartition(".")
    return matrix + dot, own


def dists_of(name: str, aliases: Aliases) -> list[str]:
    """Return the distributions that a name may stand for, on the same side."""
    prefix, own = split(name)
    return [prefix + dist for dist in [*aliases.get(own, ()), own]]


def axes_of(package: str, cell: Cell, aliases: Aliases) -> set[str]:
    """Return the axes of the cell and of its producers that stand for the package."""
    return {name for name in cell.all_axes if package in dists_of(name, aliases)}


def versions_in(result: CellResult) -> dict[str, str]:
    return result.packages | result.producer_facts
