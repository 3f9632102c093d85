"""A backtracking search for a row that holds no known conflict."""

from __future__ import annotations

from collections.abc import Callable
from typing import Protocol

from compatmatrix.plan.constraints import (
    Budget,
    OutOfBudget,
)
from compatmatrix.plan.masks import Axes, Conflicts, bits

Rank = Callable[[int, int], tuple[float, ...]]
"""A sort key for a value, given its bit and the row so far. The lowest is tried first."""


class Knowledge(Protocol):
    """The part of `Feasibility` that a search uses."""

    axes: Axes
    budget: Budget

    def allows(self, mask: int) -> bool: ...
    def was_asked(self, row: int) -> bool: ...


class RowSearch:
    """Depth-first search with forward checking and conflict-directed backjumping.

    A dead end reports the chosen values that caused it, and the search goes straight back to the
    latest of them. Otherwise a clash among three axes would be met again under every combination
    of the unrelated ones.

    Throughout, `chosen` is the row so far, and `live` is the mask of the values that may join it.
    """

    def __init__(
        self, known: Knowledge, conflicts: Conflicts, rank: Rank, start: int, unasked: bool
    ) -> None:
        self._known = known
        self._axes = known.axes
        self._conflicts = conflicts
        self._rank = rank
        self._start = start
        self._unasked = unasked
        self._steps = known.budget.steps
        self._found: int | None = None

    def run(self) -> int | None:
        if not self._conflicts.within(self._start):
            live = self._axes.everything & ~self._conflicts.values
            for bit in bits(self._start):
                live = self._narrow(live, bit, self._start)
            spans = [span for span in self._axes.spans if not span & self._start]
            self._descend(self._start, live, spans)
        return self._found

    def _narrow(self, live: int, bit: int, chosen: int) -> int:
        """Return `live` without the values that would complete a conflict with `bit`."""
        live &= ~self._conflicts.partners[bit]
        for conflict in self._conflicts.larger[bit]:
            rest = conflict & ~chosen
            if rest.bit_count() == 1:
                live &= ~rest
        return live

    def _descend(self, chosen: int, live: int, spans: list[int]) -> int:
        """Set `_found`, or return the part of `chosen` that is to blame."""
        if not spans:
            return self._finish(chosen)
        # The axis with the fewest values left shows a dead end soonest.
        span = min(spans, key=lambda span: (span & live).bit_count())
        others = spans.copy()
        others.remove(span)
        blame = 0
        for bit in sorted(bits(span & live), key=lambda bit: self._rank(bit, chosen)):
            self._steps -= 1
            if self._steps < 0:
                raise OutOfBudget
            row = chosen | 1 << bit
            # `live` does not know of conflicts learnt further down since it was worked out.
            cause = self._conflicts.through(bit, row)
            if not cause:
                cause = self._descend(row, self._narrow(live, bit, row), others)
            if self._found is not None:
                return 0
            if not cause & (1 << bit):
                return cause  # No other value of this axis would help.
            blame |= cause
        for bit in bits(span & ~live):
            blame |= self._conflicts.through(bit, chosen | 1 << bit)
        return blame & chosen

    def _finish(self, row: int) -> int:
        """Set `_found` to a full row, or return the part of it that is to blame."""
        if row in self._conflicts.rows or (self._unasked and self._known.was_asked(row)):
            return row
        if not self._known.allows(row):
            return self._conflicts.within(row) or row
        self._found = row
        return 0
