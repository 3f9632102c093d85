"""The versions that moved between two results of one cell. Pure."""

from collections.abc import Mapping, Sequence

from compatmatrix.results.pairs import producer_versions
from compatmatrix.results.record import CellResult
from compatmatrix.shared.conditions import is_of_producer
from compatmatrix.shared.pythons import is_instance

Moves = dict[str, tuple[str | None, str | None]]


def versions_moved(old: CellResult, new: CellResult, aliases: Mapping[str, Sequence[str]]) -> Moves:
    """Return the old and new version of what moved: Python, packages, then those of producers.

    A side that was not resolved has none to compare.
    """
    before = _versions(old, aliases)
    after = _versions(new, aliases)
    sides = {_side(name) for name in before} & {_side(name) for name in after}
    moves: Moves = {}
    for name in sorted(before | after, key=lambda name: (_side(name), not is_python(name), name)):
        was = before.get(name)
        now = after.get(name)
        if was == now or _side(name) not in sides:
            continue
        if is_python(name) and _is_same_python(was or "", now or ""):
            continue
        if now is None and _may_be_unlisted(name, new, old):
            continue
        if was is None and _may_be_unlisted(name, old, new):
            continue
        moves[name] = (was, now)
    return moves


def is_python(name: str) -> bool:
    return name.rpartition(".")[2] == "python"


def _versions(cell: CellResult, aliases: Mapping[str, Sequence[str]]) -> dict[str, str]:
    own = {"python": cell.python, **cell.packages} if cell.packages else {}
    return own | producer_versions(cell, aliases)


def _side(name: str) -> str:
    """Return the matrix of the producer that has this package, or "" for the cell's own."""
    return name.rpartition(".")[0]


def _is_same_python(one: str, other: str) -> bool:
    """A cell that never started knows only its Python's minor version."""
    return is_instance(one, other) or is_instance(other, one)


def _may_be_unlisted(name: str, cell: CellResult, other: CellResult) -> bool:
    """Return whether a cell may have a package that only the other one lists.

    Until its tests start, a cell lists the pins of its lock. Those leave out the project itself,
    and packages from an address. A pair does not record the lock of its producer.
    """
    if any(not test.collection for test in cell.tests):
        return False
    if is_of_producer(name):
        return any(test.lacks_artifact for test in cell.tests)
    return bool(other.lock) and f"\n{name}==" not in other.lock
