"""Cell ids, `-m` and `--where`: the same selection for planned cells and recorded ones."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from fnmatch import fnmatchcase
from itertools import chain
from typing import Protocol, TypeVar

import msgspec

from compatmatrix.errors import NoSuchCellError, NoSuchMatrixError, UsageError, suggestion
from compatmatrix.shared.conditions import holds, name_among
from compatmatrix.words import abbreviate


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
            advice = suggestion(name, known, "matrices")
            raise NoSuchMatrixError(f"no matrix is named {name!r}; {advice}")


def select(
    cells: Sequence[C], selection: Selection, views: Callable[[C], Sequence[Mapping[str, str]]]
) -> list[C]:
    """Return the selected cells, or raise if there are none.

    `views` gives the ways to see a cell, such as by its labels and by its locked versions.
    A condition may hold in any of them.
    """
    chosen = list(cells)
    if selection.matrices:
        chosen = [cell for cell in chosen if cell.matrix in selection.matrices]
    views_by_id = {}
    if selection.where:
        views_by_id = {cell.id: views(cell) for cell in chosen}
        _check_conditions(selection.where, chain.from_iterable(views_by_id.values()))
    if selection.ids:
        named = {cell.id for part in selection.ids for cell in matching(chosen, part)}
        chosen = [cell for cell in chosen if cell.id in named]
    for condition in selection.where:
        chosen = [cell for cell in chosen if _holds_in_any(condition, views_by_id[cell.id])]
    if not chosen:
        asked = " and ".join([*selection.ids, *selection.where])
        why = f"no cell matches {asked}" if asked else "the rules or conflicts leave no cell"
        raise NoSuchCellError(f"{why}; `compatmatrix list` shows the cells")
    return chosen


def matching(cells: Sequence[C], part: str) -> list[C]:
    """Return the one cell whose id is or contains `part`. With * or ?, return all that fit."""
    is_glob = "*" in part or "?" in part
    if is_glob:
        found = [cell for cell in cells if fnmatchcase(cell.id, part)]
    else:
        found = [cell for cell in cells if cell.id == part]
        if not found:
            found = [cell for cell in cells if part in cell.id]
    if not found:
        raise NoSuchCellError(f"no cell matches {part!r}; {_advice(cells, part)}", part)
    if len(found) > 1 and not is_glob:
        listing = abbreviate([cell.id for cell in found], limit=10, separator="\n  ")
        raise UsageError(
            f"{part!r} is part of {len(found)} cell ids; give more of one, "
            f"or '*{part}*' for all of them:\n  {listing}"
        )
    return found


def _advice(cells: Sequence[C], part: str) -> str:
    choices = [cell.id for cell in cells]
    pieces = [piece for cell in cells[:200] for piece in cell.id.split("-")]
    # A piece of an id makes a good guess, but is no cell to list.
    if get_close_matches(part, pieces):
        choices += pieces
    return suggestion(part, choices, "cells")


def _holds_in_any(condition: str, views: Sequence[Mapping[str, str]]) -> bool:
    return any(holds([condition], view) for view in views)


def _check_conditions(conditions: Sequence[str], views: Iterable[Mapping[str, str]]) -> None:
    names = {name for view in views for name in view}
    for text in conditions:
        try:
            name = name_among(text, names)
        except ValueError as error:
            raise UsageError(f"--where: {error}") from None
        if name not in names:
            raise UsageError(f"--where: no cell has {name!r}; {suggestion(name, sorted(names))}")
