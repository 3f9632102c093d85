"""Rows and conflicts as bit masks.

Each value of each axis is one bit of an integer. A row, a partial row and a conflict are
all such masks, so "does this row hold that conflict" is one `&`.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

from compatmatrix.plan.constraints import (
    Partial,
    Row,
)


def bits(mask: int) -> Iterator[int]:
    """The numbers of the set bits, lowest first."""
    while mask:
        lowest = mask & -mask
        yield lowest.bit_length() - 1
        mask ^= lowest


class Axes:
    """The numbering of values as bits, and the way between masks and rows."""

    def __init__(self, sizes: Sequence[int]) -> None:
        if any(size < 0 for size in sizes):
            raise ValueError(f"an axis cannot have a negative size: {list(sizes)}")
        self.sizes = tuple(sizes)
        self.places = [(axis, value) for axis, size in enumerate(sizes) for value in range(size)]
        self._starts = [sum(sizes[:axis]) for axis in range(len(sizes))]
        self.spans = [((1 << size) - 1) << at for size, at in zip(sizes, self._starts, strict=True)]
        self.span_of = [self.spans[axis] for axis, _ in self.places]
        self.everything = (1 << len(self.places)) - 1

    def mask(self, row: Row) -> int:
        if len(row) != len(self.sizes) or not all(
            0 <= value < size for value, size in zip(row, self.sizes, strict=True)
        ):
            raise ValueError(f"row {row} does not fit axes of sizes {self.sizes}")
        return sum(1 << start + value for start, value in zip(self._starts, row, strict=True))

    def row(self, mask: int) -> Row:
        return tuple(self.places[bit][1] for bit in bits(mask))

    def partial(self, mask: int) -> Partial:
        return dict(self.places[bit] for bit in bits(mask))

    def scope(self, mask: int) -> int:
        """All values of the axes that `mask` names."""
        return sum(self.span_of[bit] for bit in bits(mask))

    def pairs(self) -> Iterator[tuple[int, int]]:
        for first, span in enumerate(self.span_of):
            for second in range(span.bit_length(), len(self.places)):
                yield first, second


class Conflicts:
    """Partial rows to stay clear of, indexed by the values in them."""

    def __init__(self, axes: Axes, conflicts: Iterable[int] = ()) -> None:
        self._width = len(axes.sizes)
        self.values = 0
        self.partners = [0] * len(axes.places)
        self.larger: list[list[int]] = [[] for _ in axes.places]
        # These can be many, and each excludes one row only, so they stay out of the index.
        self.rows: set[int] = set()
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
        """A conflict inside `mask` in which the value `bit` takes part, or 0."""
        if self.values >> bit & 1:
            return 1 << bit
        if clash := self.partners[bit] & mask:
            return 1 << bit | clash & -clash
        for conflict in self.larger[bit]:
            if conflict & mask == conflict:
                return conflict
        return mask if mask in self.rows else 0

    def within(self, mask: int) -> int:
        """A conflict inside `mask`, or 0."""
        for bit in bits(mask):
            if conflict := self.through(bit, mask):
                return conflict
        return 0
