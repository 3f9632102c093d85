"""Which of the known conflicts make a pair impossible.

Often one conflict lies inside the pair. Otherwise each value of some further axis leads to one.
"""

from compatmatrix.plan.constraints import OutOfBudget
from compatmatrix.plan.masks import Axes, Conflicts, bits, has_bit


def conflicts_behind(pair: int, axes: Axes, conflicts: Conflicts, steps: int) -> list[int]:
    """Return conflicts of which every row with `pair` holds one; none if `steps` are too few."""

    def refute(mask: int) -> set[int]:
        """Return conflicts that rule out every way to complete a partial row."""
        nonlocal steps
        conflict = conflicts.within(mask)
        if conflict:
            return {conflict}
        open_axes = [span for span in axes.spans if not span & mask]
        steps -= 1
        if steps < 0 or not open_axes:
            raise OutOfBudget
        narrowest = min(open_axes, key=lambda span: values_left(span, mask))
        found: set[int] = set()
        for bit in bits(narrowest):
            below = refute(mask | 1 << bit)
            if not any(has_bit(conflict, bit) for conflict in below):
                return below  # This axis has no part in it.
            found |= below
        return found

    def values_left(span: int, mask: int) -> int:
        return sum(not conflicts.through(bit, mask | 1 << bit) for bit in bits(span))

    try:
        return sorted(refute(pair))
    except OutOfBudget:
        return []
