"""Cells whose ids or locks would have one name, so that one's result would stand for both."""

from collections.abc import Iterable
from pathlib import Path

from compatmatrix.errors import UsageError
from compatmatrix.plan.cells import Cell


def refuse_namesakes(cells: Iterable[Cell], matrix_file: Path) -> None:
    """Raise if two cells have one id, or two different environments have one lock name.

    Both become file names, so names that differ only by case count as one.
    """
    by_id: dict[str, Cell] = {}
    by_lock: dict[str, Cell] = {}
    for cell in cells:
        first = by_id.setdefault(cell.id.lower(), cell)
        if first is not cell:
            clash = _describe("id", first.id, cell.id)
            raise _refusal(matrix_file, first, cell, clash)
        first = by_lock.setdefault(cell.lock_name.lower(), cell)
        if first.matrix != cell.matrix or first.spec != cell.spec:
            clash = _describe("lock name", first.lock_name, cell.lock_name)
            raise _refusal(matrix_file, first, cell, clash)


def _describe(kind: str, first: str, second: str) -> str:
    if first == second:
        return f"the same {kind}, {first!r}"
    return f"the {kind}s {first!r} and {second!r}, which some file systems take for one name"


def _refusal(matrix_file: Path, first: Cell, second: Cell, clash: str) -> UsageError:
    if first.matrix == second.matrix:
        which = f"two cells of matrix.{first.matrix}"
    else:
        which = f"a cell of matrix.{first.matrix} and one of matrix.{second.matrix}"
    return UsageError(f"{matrix_file}: {which} have {clash}; rename a matrix or a label")
