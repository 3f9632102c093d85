"""Cover the same pairs with fewer rows, by local search.

Take out the row that is missed least, then move the pairs it alone had into the other rows, and
repeat until that stops working. The resolver is never run here: new rows only avoid the known
conflicts, and the caller confirms them.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from random import Random
from typing import TypeVar

from compatmatrix.plan.constraints import OutOfBudget
from compatmatrix.plan.feasibility import Feasibility
from compatmatrix.plan.masks import bits, pair_mask

_PATIENCE = 4000  # moves to make up for one row
_WORK = 2_000_000  # rows weighed and counts changed, in all: a second or two
_TABU = 4  # moves for which a value just set is left alone, so that the search does not undo it
_REBUILD_SHARE = 0.05  # moves that change several values of a row although one would do
_REBUILD_ROWS = 4  # rows weighed for such a move
_NEAR_SHARE = 0.8  # such moves that weigh only rows which have one value of the pair
_ODDS_PER_LOSS = 0.3  # the chance that such a move is made, for each pair that it loses

T = TypeVar("T")


def fewer_rows(known: Feasibility, rows: Sequence[int], fixed: Sequence[int]) -> list[int]:
    """Return rows to replace `rows`, fewer if possible, without losing any pair.

    The `fixed` rows stay as they are, so the pairs in them need no other row.
    """
    table = _Table(known, rows, fixed)
    best = list(rows)
    lower_bound = table.lower_bound()
    while len(best) > lower_bound:
        table.drop_cheapest()
        if not table.repair():
            break
        best = list(table.rows.values())
    return best


class _Table:
    """Rows, and how often each wanted pair occurs in them."""

    def __init__(self, known: Feasibility, rows: Sequence[int], fixed: Sequence[int]) -> None:
        self._known = known
        self._axes = known.axes
        # Only random() is used: it alone is promised to be the same in every Python version.
        self._random = Random(0).random
        self._work = _WORK
        self._clock = 0
        size = len(self._axes.places)
        # For each value, `_wanted` is the mask of the values that it must share a row with.
        # `_missing` has those with which it shares no row, and `_once` exactly one.
        self._wanted = [0] * size
        for row in rows:
            for bit in bits(row):
                self._wanted[bit] |= row ^ (1 << bit)
        for row in fixed:
            for bit in bits(row):
                self._wanted[bit] &= ~row
        self._missing = self._wanted.copy()
        self._once = [0] * size
        self._counts = [[0] * size for _ in range(size)]
        # The missing pairs again, to draw from. Here and below, a dict serves as an ordered set.
        self._gaps = {
            (bit, other): None
            for bit, others in enumerate(self._wanted)
            for other in bits(others)
            if bit < other
        }
        # For each value, the indexes of the rows that have it.
        self._holders: list[dict[int, None]] = [{} for _ in range(size)]
        # By row index and value, the move until which that value stays in that row.
        self._frozen_until: dict[tuple[int, int], int] = {}
        self.rows: dict[int, int] = {}
        for index, row in enumerate(rows):
            self._write(index, row)
        self._work = _WORK  # Filling the table is free.

    def lower_bound(self) -> int:
        """Return a number of rows that no table can go below.

        A row has one pair of any two axes, so the two axes with the most pairs set the bound.
        """
        bound = 0
        for first, second in combinations(self._axes.spans, 2):
            pair_count = sum((self._wanted[bit] & second).bit_count() for bit in bits(first))
            bound = max(bound, pair_count)
        return bound

    def drop_cheapest(self) -> None:
        index = min(self.rows, key=lambda index: self._cost(self.rows[index], 0))
        self._work -= len(self.rows) * len(self._axes.sizes)
        self._write(index, 0)
        del self.rows[index]

    def repair(self) -> bool:
        """Move values about until no pair is missing. Return False if that takes too long."""
        for _ in range(_PATIENCE):
            if not self._gaps or self._work < 0:
                break
            self._clock += 1
            first, second = self._choice(list(self._gaps))
            must_rebuild = self._random() < _REBUILD_SHARE
            if not must_rebuild:
                must_rebuild = not self._change_one_value(first, second)
            if must_rebuild:
                self._rebuild_a_row(first, second)
        return not self._gaps

    def _choice(self, items: Sequence[T]) -> T:
        return items[int(self._random() * len(items))]

    def _change_one_value(self, first: int, second: int) -> bool:
        """Put one value of a pair into a row that has the other. Return whether any took it."""
        moves = []
        for held, new in [(first, second), (second, first)]:
            span = self._axes.span_of[new]
            missing = self._missing[new]
            self._work -= len(self._holders[held])
            for index in self._holders[held]:
                row = self.rows[index]
                old = (row & span).bit_length() - 1
                if self._frozen_until.get((index, old), 0) < self._clock:
                    lost = (self._once[old] & row).bit_count()
                    gained = (missing & row).bit_count()
                    cost = lost - gained + self._random()  # The fraction breaks ties.
                    changed_row = (row & ~span) | (1 << new)
                    moves.append((cost, index, new, changed_row))
        for _, index, new, row in sorted(moves):
            if not self._known.avoided.through(new, row) and self._known.allows(row):
                self._write(index, row)
                return True
        return False

    def _rebuild_a_row(self, first: int, second: int) -> None:
        """Force the pair into a row and change what then clashes.

        Versions that move in step, as a framework and its plug-in do, cannot change one at a time.
        """
        near = [*self._holders[first], *self._holders[second]]
        indexes = near if near and self._random() < _NEAR_SHARE else list(self.rows)
        moves = []
        for _ in range(_REBUILD_ROWS):
            index = self._choice(indexes)
            row = self._nearest(self.rows[index], pair_mask(first, second))
            if row is not None:
                moves.append((self._cost(self.rows[index], row), index, row))
        if moves:
            cost, index, row = min(moves)
            # Forcing a pair can undo much, so the more it costs the more seldom it is done.
            if cost <= 0 or self._random() < _ODDS_PER_LOSS**cost:
                self._write(index, row)

    def _nearest(self, old: int, pair: int) -> int | None:
        """Return an allowed row that has the pair and is much like `old`, if one is found."""
        row = (old & ~self._axes.scope(pair)) | pair
        self._work -= len(self._axes.sizes)
        if not self._known.avoided.within(row) and self._known.allows(row):
            return row

        def rank(bit: int, chosen: int) -> tuple[float, ...]:
            is_change = not old & (1 << bit)
            gained = (self._missing[bit] & chosen).bit_count()
            return is_change, -gained, self._random()

        self._work -= 2 * len(self._axes.places)
        try:
            return self._known.complete(pair, rank, self._known.avoided)
        except OutOfBudget:
            self._work -= self._known.budget.steps
            return None

    def _cost(self, old: int, new: int) -> int:
        """Return the pairs lost less the pairs gained, if `new` took the place of `old`."""
        lost = _count_pairs(old, old & ~new, self._once)
        gained = _count_pairs(new, new & ~old, self._missing)
        return lost - gained

    def _write(self, index: int, new: int) -> None:
        """Replace a row, one value at a time, and keep every count up to date."""
        row = self.rows.get(index, 0)
        for bit in bits(row & ~new):
            row ^= 1 << bit
            del self._holders[bit][index]
            self._count(bit, row, -1)
        for bit in bits(new & ~row):
            self._count(bit, row, 1)
            self._holders[bit][index] = None
            self._frozen_until[index, bit] = self._clock + _TABU
            row |= 1 << bit
        self.rows[index] = new

    def _count(self, bit: int, others: int, change: int) -> None:
        """Add `change` to the count of each wanted pair of `bit` with one of `others`."""
        self._work -= len(self._axes.sizes)
        for other in bits(others & self._wanted[bit]):
            pair = (bit, other) if bit < other else (other, bit)
            low, high = pair
            before = self._counts[low][high]
            after = before + change
            self._counts[low][high] = after
            if before == 1 or after == 1:
                self._once[low] ^= 1 << high
                self._once[high] ^= 1 << low
            if before == 0 or after == 0:
                self._missing[low] ^= 1 << high
                self._missing[high] ^= 1 << low
                if after:
                    del self._gaps[pair]
                else:
                    self._gaps[pair] = None


def _count_pairs(row: int, changed: int, partners: list[int]) -> int:
    """Count the pairs in `row` that have a changed value, and that `partners` lists."""
    count = 0
    for bit in bits(changed):
        row ^= 1 << bit  # Otherwise a pair of two changed values would count twice.
        count += (partners[bit] & row).bit_count()
    return count
