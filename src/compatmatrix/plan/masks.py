"""Rows and conflicts as bit masks.

Each value of each axis is one bit of an integer. A row, a partial row and a conflict are
all such masks, so "does this row hold that conflict" is one `&`.

Two terms recur. The *span* of an axis is the mask of all its values. The *scope* of a mask is the
spans of all the axes that it has a value of. The searches spend their time on these idioms:

    mask | 1 << bit        the mask with one more value
    mask & ~span           the mask without its value of that axis
    part & mask == part    whether the mask holds all of the part
    mask & -mask           the lowest value in the mask
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from compatmatrix.plan.constraints import (
    Partial,
    Row,
)


def bits(mask: int) -> Iterator[int]:
    """Yield the numbers of the set bits, lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


def has_bit(mask: int, bit: int) -> bool:
    return bool(mask & (1 << bit))


def pair_mask(first: int, second: int) -> int:
    return (1 << first) | (1 << second)


def _ones(count: int) -> int:
    return (1 << count) - 1


class Axes:
    """The numbering of values as bits, and the way between masks and rows."""

    def __init__(self, sizes: Sequence[int]) -> None:
        if any(size < 0 for size in sizes):
            raise ValueError(f"an axis cannot have a negative size: {list(sizes)}")
        self.sizes = tuple(sizes)
        self.places: list[tuple[int, int]] = []
        """For each bit, the index of its axis and of its value."""
        self.spans: list[int] = []
        """For each axis, its span."""
        self._first_bits: list[int] = []
        for axis, size in enumerate(sizes):
            first_bit = len(self.places)
            self._first_bits.append(first_bit)
            self.spans.append(_ones(size) << first_bit)
            self.places += [(axis, value) for value in range(size)]
        self.span_of = [self.spans[axis] for axis, _ in self.places]
        """For each bit, the span of its axis."""
        self.everything = _ones(len(self.places))

    def mask(self, row: Row) -> int:
        if not self._fits(row):
            raise ValueError(f"row {row} does not fit axes of sizes {self.sizes}")
        return sum(1 << (self._first_bits[axis] + value) for axis, value in enumerate(row))

    def _fits(self, row: Row) -> bool:
        if len(row) != len(self.sizes):
            return False
        return all(0 <= value < self.sizes[axis] for axis, value in enumerate(row))

    def row(self, mask: int) -> Row:
        return tuple(self.places[bit][1] for bit in bits(mask))

    def partial(self, mask: int) -> Partial:
        return dict(self.places[bit] for bit in bits(mask))

    def scope(self, mask: int) -> int:
        """Return the mask of all the values of the axes that `mask` has a value of."""
        return sum(self.span_of[bit] for bit in bits(mask))

    def pairs(self) -> Iterator[tuple[int, int]]:
        """Yield the two bits of each pair of values from different axes."""
        for first, span in enumerate(self.span_of):
            for second in range(span.bit_length(), len(self.places)):
                yield first, second


class Conflicts:
    """Partial rows to stay clear of, indexed by the values in them."""

    def __init__(self, axes: Axes, conflicts: Iterable[int] = ()) -> None:
        self._width = len(axes.sizes)
        self.values = 0
        """The mask of the values that are conflicts by themselves."""
        self.partners = [0] * len(axes.places)
        """For each value, the mask of those with which it makes a conflict of two."""
        self.larger: list[list[int]] = [[] for _ in axes.places]
        """For each value, the conflicts of three or more that it takes part in."""
        self.rows: set[int] = set()
        """Whole rows. They can be many and each excludes only itself, so they are not indexed."""
        for conflict in conflicts:
            self.add(conflict)

    def add(self, conflict: int) -> None:
        size = conflict.bit_count()
        if size == 1:
            self.values |= conflict
        elif size == 2:
            for bit in bits(conflict):
                self.partners[bit] |= conflict ^ (1 << bit)
        elif size == self._width:
            self.rows.add(conflict)
        else:
            for bit in bits(conflict):
                self.larger[bit].append(conflict)

    def through(self, bit: int, mask: int) -> int:
        """Return a conflict inside `mask` in which the value `bit` takes part, or 0."""
        value = 1 << bit
        if self.values & value:
            return value
        clashing = self.partners[bit] & mask
        if clashing:
            lowest = clashing & -clashing
            return value | lowest
        for conflict in self.larger[bit]:
            if conflict & mask == conflict:
                return conflict
        return mask if mask in self.rows else 0

    def within(self, mask: int) -> int:
        """Return a conflict inside `mask`, or 0."""
        for bit in bits(mask):
            conflict = self.through(bit, mask)
            if conflict:
                return conflict
        return 0
