"""Cell ids, `-m` and `--where`: the same selection for planned cells and recorded ones."""

from collections.abc import Callable, Collection, Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from typing import Protocol, TypeVar

import msgspec

from compatmatrix.errors import UsageError, suggestion
from compatmatrix.testing._conditions import holds, parse


class Selection(msgspec.Struct, frozen=True):
    ids: tuple[str, ...] = ()
    matrices: tuple[str, ...] = ()
    where: tuple[str, ...] = ()


class Selectable(Protocol):
    @property
    def id(self) -> str: ...
    @property
    def matrix(self) -> str: ...


C = TypeVar("C", bound=Selectable)


def check_matrices(names: Sequence[str], known: Collection[str]) -> None:
    for name in names:
        if name not in known:
            raise UsageError(f"no matrix is named {name!r}; {suggestion(name, known, 'matrices')}")


def select(
    cells: Sequence[C], selection: Selection, views: Callable[[C], Sequence[Mapping[str, str]]]
) -> list[C]:
    """A condition may hold in any of a cell's `views`: its labels, say, or its versions."""
    chosen = [c for c in cells if not selection.matrices or c.matrix in selection.matrices]
    if selection.where:
        seen = {cell.id: views(cell) for cell in chosen}
        _check_conditions(selection.where, {n for vs in seen.values() for v in vs for n in v})
    if selection.ids:
        named = {cell.id for part in selection.ids for cell in matching(chosen, part)}
        chosen = [cell for cell in chosen if cell.id in named]
    for condition in selection.where:
        chosen = [cell for cell in chosen if any(holds([condition], v) for v in seen[cell.id])]
    if not chosen:
        asked = " and ".join([*selection.ids, *selection.where])
        why = f"no cell matches {asked}" if asked else "the rules or conflicts leave no cell"
        raise UsageError(f"{why}; `compatmatrix list` shows the cells")
    return chosen


def matching(cells: Sequence[C], part: str) -> list[C]:
    """The one cell whose id is or contains `part`; with * or ?, every cell that fits."""
    is_glob = "*" in part or "?" in part
    if is_glob:
        found = [cell for cell in cells if fnmatchcase(cell.id, part)]
    else:
        found = [c for c in cells if c.id == part] or [c for c in cells if part in c.id]
    if not found:
        pieces = [piece for cell in cells[:200] for piece in cell.id.split("-")]
        ids = [cell.id for cell in cells]
        # A piece of an id makes a good guess, but is no cell to list.
        advice = suggestion(part, ids + pieces if get_close_matches(part, pieces) else ids, "cells")
        raise UsageError(f"no cell matches {part!r}; {advice}")
    if len(found) > 1 and not is_glob:
        listing = "".join(f"\n  {cell.id}" for cell in found[:10]) + "\n  ..." * (len(found) > 10)
        raise UsageError(
            f"{part!r} is part of {len(found)} cell ids; give more of one, "
            f"or '*{part}*' for all of them:{listing}"
        )
    return found


def _check_conditions(conditions: Sequence[str], names: set[str]) -> None:
    for text in conditions:
        try:
            name = parse(text).name
        except ValueError as error:
            raise UsageError(f"--where: {error}") from None
        if name not in names:
            raise UsageError(f"--where: no cell has {name!r}; {suggestion(name, sorted(names))}")
