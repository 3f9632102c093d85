"""The oldest and the newest feasible row."""

from __future__ import annotations

from collections.abc import Sequence
from contextlib import suppress

from compatmatrix.plan.constraints import (
    DEFAULT_BUDGET,
    Answer,
    Budget,
    Constraints,
    OutOfBudget,
    Row,
)
from compatmatrix.plan.feasibility import Feasibility
from compatmatrix.plan.masks import Conflicts, bits, has_bit

# The directions in which the values of an axis are tried.
_OLDEST = 1
_NEWEST = -1


class UnsureExtremes(Exception):
    """A row further out than those found may be feasible."""

    def __init__(self, rows: tuple[Row, ...], unanswered: tuple[Row, ...]) -> None:
        super().__init__(rows, unanswered)
        self.rows = rows
        """The furthest rows that were confirmed, oldest first; perhaps none."""
        self.unanswered = unanswered
        """The rows answered UNKNOWN. If there is none, the budget ran out."""

    def __str__(self) -> str:
        cause = "the resolver gave no answer" if self.unanswered else "the search budget ran out"
        return f"cannot tell which cells are the oldest and the newest: {cause}"


def extremes(
    sizes: Sequence[int], constraints: Constraints, *, budget: Budget = DEFAULT_BUDGET
) -> tuple[Row, ...]:
    """Return the first and the last feasible row, where earlier axes count most.

    That is one row if they are the same, and none if nothing is feasible. Raise `UnsureExtremes`
    when UNKNOWN answers or the budget leave either end in doubt.
    """
    known = Feasibility(sizes, constraints, budget)
    is_oldest_sure = _reach(known, _OLDEST)
    is_newest_sure = _reach(known, _NEWEST)
    found = sorted(map(known.axes.row, known.confirmed))
    rows = tuple(dict.fromkeys(found[:1] + found[-1:]))
    if not (is_oldest_sure and is_newest_sure):
        raise UnsureExtremes(rows, tuple(sorted(map(known.axes.row, known.unanswered))))
    return rows


def _reach(known: Feasibility, direction: int) -> bool:
    """Confirm the furthest row that can be. Return whether all beyond it is proven infeasible."""
    is_sure = True
    with suppress(OutOfBudget):
        for _ in known.attempts():
            conflicts = known.proven if is_sure else known.avoided
            row = _furthest(known, direction, conflicts)
            if row is None:
                return is_sure
            answer = known.check(row)
            if answer is Answer.YES:
                return is_sure
            if answer is Answer.UNKNOWN:
                is_sure = False
    return False


def _furthest(known: Feasibility, direction: int, conflicts: Conflicts) -> int | None:
    """Return the furthest row that is clear of `conflicts`.

    The axes are settled one by one, since the search picks its own order of axes to stay fast.
    """

    def rank(bit: int, chosen: int) -> tuple[float, ...]:
        return (direction * bit,)

    row = known.complete(0, rank, conflicts)
    if row is None:
        return None
    settled = 0
    for span in known.axes.spans:
        for bit in list(bits(span))[::direction]:
            if has_bit(row, bit):
                break
            further = known.complete(settled | 1 << bit, rank, conflicts)
            if further:
                row = further
                break
        settled |= row & span
    return row
