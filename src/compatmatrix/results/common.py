"""What tells the cells with one failure from the cells without it. Pure."""

import itertools
from collections.abc import Sequence

import msgspec
from packaging.version import InvalidVersion, Version

from compatmatrix.results.record import CellResult

_ABSENT = "none"
_MOST_PACKAGES = 4
_MOST_COMBINED = 3
_MOST_CANDIDATES = 24


class _Trait(msgspec.Struct, frozen=True):
    """Something true of every red cell."""

    text: str
    is_axis: bool
    rules_out: frozenset[int]
    """The green cells of which it is false."""


def in_common(
    red: Sequence[CellResult], green: Sequence[CellResult], aliases: dict[str, list[str]]
) -> tuple[str, ...]:
    """Statements true of every red cell, and of no green cell all together: "numpy>=2.0.0".

    Empty where there is no green cell, or no such statements.
    """
    axes = list(dict.fromkeys(name for cell in red for name in cell.axes))
    covered = {*axes, *(dist for name in axes for dist in aliases.get(name, ()))}
    found = [
        _trait(name, True, *([c.axes.get(name, _ABSENT) for c in cells] for cells in (red, green)))
        for name in axes
    ]
    if all(cell.packages for cell in [*red, *green]):
        names = sorted({name for cell in [*red, *green] for name in cell.packages} - covered)
        found += [
            _trait(n, False, *([c.packages.get(n, _ABSENT) for c in cs] for cs in (red, green)))
            for n in names
        ]
    traits = [trait for trait in found if trait.rules_out]
    if alone := [trait for trait in traits if len(trait.rules_out) == len(green)]:
        packages = [trait.text for trait in alone if not trait.is_axis]
        on_axes = [trait.text for trait in alone if trait.is_axis]
        # A crowd of packages that move with an axis says no more than the axis does.
        crowd = on_axes and len(packages) > _MOST_PACKAGES
        return (*on_axes, *([] if crowd else packages[:_MOST_PACKAGES]))
    traits.sort(key=lambda trait: (not trait.is_axis, -len(trait.rules_out)))
    for size in range(2, _MOST_COMBINED + 1):
        for group in itertools.combinations(traits[:_MOST_CANDIDATES], size):
            if len(frozenset().union(*(trait.rules_out for trait in group))) == len(green):
                return tuple(trait.text for trait in group)
    return ()


def _trait(name: str, is_axis: bool, red: list[str], green: list[str]) -> _Trait:
    values = dict.fromkeys(red)
    others = frozenset(number for number, value in enumerate(green) if value not in values)
    return _Trait(_describe(name, list(values), set(green) - set(values)), is_axis, others)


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
