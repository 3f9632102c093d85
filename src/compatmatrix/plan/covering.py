"""Cover the same pairs with fewer rows, by local search.

Take out the row that is missed least, then move the pairs it alone had into the other rows, and
repeat until that stops working. The resolver is never run here: new rows only avoid the known
conflicts, and the caller confirms them.
"""

from __future__ import annotations

from collections.abc import Sequence
from itertools import combinations
from random import Random

from compatmatrix.plan.constraints import OutOfBudget
from compatmatrix.plan.feasibility import Feasibility
from compatmatrix.plan.masks import bits

_PATIENCE = 4000  # moves to make up for one row
_WORK = 2_000_000  # rows weighed and counts changed, in all: a second or two
_TABU = 4  # moves for which a value just set is left alone, so that the search does not undo it
_REBUILD_SHARE = 0.05  # moves that change several values of a row although one would do
_REBUILD_ROWS = 4  # rows weighed for such a move


def fewer_rows(known: Feasibility, rows: Sequence[int], fixed: Sequence[int]) -> list[int]:
    """No more rows than `rows`, which together with `fixed` have all the pairs that those had."""
    table = _Table(known, rows, fixed)
    best = list(rows)
    floor = table.floor()
    while len(best) > floor:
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
        # These three give, for each value, a mask of the values it is paired with.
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
        self._gaps = {
            (bit, other): None
            for bit, others in enumerate(self._wanted)
            for other in bits(others)
            if bit < other
        }
        self._holders: list[dict[int, None]] = [{} for _ in range(size)]
        self._frozen_until: dict[tuple[int, int], int] = {}
        self.rows: dict[int, int] = {}
        for index, row in enumerate(rows):
            self._write(index, row)
        self._work = _WORK

    def floor(self) -> int:
        """A row has one pair of any two axes, so the two with the most pairs set a lower bound."""
        return max(
            (
                sum((self._wanted[bit] & second).bit_count() for bit in bits(first))
                for first, second in combinations(self._axes.spans, 2)
            ),
            default=0,
        )

    def drop_cheapest(self) -> None:
        index = min(self.rows, key=lambda index: self._cost(self.rows[index], 0))
        self._work -= len(self.rows) * len(self._axes.sizes)
        self._write(index, 0)
        del self.rows[index]

    def repair(self) -> bool:
        """Move values about until no pair is missing; False if that takes too long."""
        for _ in range(_PATIENCE):
            if not self._gaps or self._work < 0:
                break
            self._clock += 1
            first, second = list(self._gaps)[int(self._random() * len(self._gaps))]
            if self._random() < _REBUILD_SHARE or not self._change_one_value(first, second):
                self._rebuild_a_row(first, second)
        return not self._gaps

    def _change_one_value(self, first: int, second: int) -> bool:
        moves = []
        for held, new in (first, second), (second, first):
            span, missing = self._axes.span_of[new], self._missing[new]
            self._work -= len(self._holders[held])
            for index in self._holders[held]:
                row = self.rows[index]
                old = (row & span).bit_length() - 1
                if self._frozen_until.get((index, old), 0) < self._clock:
                    cost = (self._once[old] & row).bit_count() - (missing & row).bit_count()
                    moves.append((cost + self._random(), index, new, row & ~span | 1 << new))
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
        indexes = near if near and self._random() < 0.8 else list(self.rows)
        moves = []
        for _ in range(_REBUILD_ROWS):
            index = indexes[int(self._random() * len(indexes))]
            row = self._nearest(self.rows[index], 1 << first | 1 << second)
            if row is not None:
                moves.append((self._cost(self.rows[index], row), index, row))
        if moves:
            cost, index, row = min(moves)
            # Forcing a pair can undo much, so the more it costs the more seldom it is done.
            if cost <= 0 or self._random() < 0.3**cost:
                self._write(index, row)

    def _nearest(self, old: int, pair: int) -> int | None:
        row = old & ~self._axes.scope(pair) | pair
        self._work -= len(self._axes.sizes)
        if not self._known.avoided.within(row) and self._known.allows(row):
            return row

        def rank(bit: int, chosen: int) -> tuple[float, ...]:
            return -(old >> bit & 1), -(self._missing[bit] & chosen).bit_count(), self._random()

        self._work -= 2 * len(self._axes.places)
        try:
            return self._known.complete(pair, rank, self._known.avoided)
        except OutOfBudget:
            self._work -= self._known.budget.steps
            return None

    def _cost(self, old: int, new: int) -> int:
        """Pairs lost less pairs gained, if `new` took the place of `old`."""
        cost = 0
        for row, other, partners, sign in (old, new, self._once, 1), (new, old, self._missing, -1):
            for bit in bits(row & ~other):
                row ^= 1 << bit
                cost += sign * (partners[bit] & row).bit_count()
        return cost

    def _write(self, index: int, new: int) -> None:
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
        self._work -= len(self._axes.sizes)
        for other in bits(others & self._wanted[bit]):
            low, high = pair = (bit, other) if bit < other else (other, bit)
            before = self._counts[low][high]
            after = self._counts[low][high] = before + change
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
