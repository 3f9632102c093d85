"""What tells the cells with one failure from the cells without it. Pure."""

import itertools
import re
from collections.abc import Sequence

import msgspec
from packaging.version import InvalidVersion, Version

from compatmatrix.results.pairs import all_axes, producer_versions
from compatmatrix.results.record import CellResult
from compatmatrix.shared.conditions import is_of_producer, normalise, producer_name

_ABSENT = "none"
_MOST_PACKAGES = 4
_MOST_COMBINED = 3
_MOST_CANDIDATES = 24


class _Trait(msgspec.Struct, frozen=True):
    """Something true of every red cell."""

    text: str
    is_axis: bool
    is_named: bool
    """The error mentions it."""
    is_presence: bool
    """The red cells have it and the others do not, or the reverse; its version plays no part."""
    rules_out: frozenset[int]
    """The green cells of which it is false."""


def in_common(
    red: Sequence[CellResult],
    green: Sequence[CellResult],
    aliases: dict[str, list[str]],
    error: str,
) -> tuple[str, ...]:
    """Statements true of every red cell, and of no green cell all together: "numpy>=2.0.0".

    Empty where there is no green cell, or no such statements. Those about the producers of pairs
    have names such as `export.numpy`.
    """
    cells = [*red, *green]
    words = {normalise(word) for word in re.findall(r"[A-Za-z][\w-]*", error)}
    labels = [all_axes(cell) for cell in cells]
    examples = {cell.producer: cell for cell in cells}
    of_producers = {name: producer_versions(cell, aliases) for name, cell in examples.items()}
    versions = [cell.packages | of_producers[cell.producer] for cell in cells]

    def trait(name: str, is_axis: bool) -> _Trait:
        values = [known.get(name, _ABSENT) for known in (labels if is_axis else versions)]
        package = name.rpartition(".")[2]
        is_named = not words.isdisjoint([package, *aliases.get(package, ())])
        return _trait(name, is_axis, is_named, values[: len(red)], values[len(red) :])

    def suffice(group: Sequence[_Trait]) -> bool:
        return len(frozenset().union(*(one.rules_out for one in group))) == len(green) > 0

    axes = list(dict.fromkeys(name for cell in red for name in all_axes(cell)))
    covered = {name for axis in axes for name in _names_of(axis, aliases)}
    found = [trait(name, True) for name in axes]
    # A clash takes every side that the resolver names, even one that the green cells have too.
    own = [one for name, one in zip(axes, found, strict=True) if not is_of_producer(name)]
    sides = [one for one in own if one.is_named]
    if all(cell.status == "conflict" for cell in red) and suffice(sides):
        return tuple(one.text for one in sides)
    if all(cell.packages for cell in cells):
        names = sorted({name for known in versions for name in known} - covered)
        found += [trait(name, False) for name in names]
    traits = [one for one in found if one.rules_out]
    if alone := [one for one in traits if suffice([one])]:
        on_axes = [one.text for one in alone if one.is_axis]
        # What an axis merely brings or drops says no more than the axis does; nor does a crowd.
        packages = [
            one.text
            for one in alone
            if not one.is_axis and (one.is_named or not (on_axes and one.is_presence))
        ]
        crowd = on_axes and len(packages) > _MOST_PACKAGES
        return (*on_axes, *([] if crowd else packages[:_MOST_PACKAGES]))
    traits.sort(key=lambda one: (not one.is_axis, -len(one.rules_out)))
    for size in range(2, _MOST_COMBINED + 1):
        for group in itertools.combinations(traits[:_MOST_CANDIDATES], size):
            if suffice(group):
                return tuple(one.text for one in group)
    return ()


def _names_of(axis: str, aliases: dict[str, list[str]]) -> list[str]:
    """Return the name of an axis, and those of the distributions that it stands for."""
    matrix, _, name = axis.rpartition(".")
    dists = aliases.get(name, [])
    if matrix:
        dists = [producer_name(matrix, dist) for dist in dists]
    return [axis, *dists]


def _trait(name: str, is_axis: bool, is_named: bool, red: list[str], green: list[str]) -> _Trait:
    values = dict.fromkeys(red)
    others = frozenset(number for number, value in enumerate(green) if value not in values)
    text = _describe(name, list(values), set(green) - set(values))
    return _Trait(text, is_axis, is_named, {_ABSENT} in (set(red), set(green)), others)


def _describe(name: str, values: list[str], others: set[str]) -> str:
    if values == [_ABSENT]:
        return f"no {name}"
    if len(values) == 1:
        return f"{name} {values[0]}"
    if others == {_ABSENT}:
        return f"any {name}"
    try:
        ours = sorted(values, key=Version)
        theirs = [Version(value) for value in others - {_ABSENT}]
    except InvalidVersion:
        return f"{name} {' or '.join(values)}"
    if all(version < Version(ours[0]) for version in theirs):
        return f"{name}>={ours[0]}"
    if all(version > Version(ours[-1]) for version in theirs):
        return f"{name}<={ours[-1]}"
    return f"{name} {' or '.join(ours)}"
