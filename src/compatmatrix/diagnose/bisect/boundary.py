"""Where a row of releases turns from one verdict to the other. Pure."""

import itertools
from collections.abc import Callable
from typing import Literal

import msgspec

Verdict = Literal["good", "bad", "different-error", "untestable"]

# Past this many undecided releases in a row, only the edges of their stretch are looked for.
PATIENCE = 12


class Boundary(msgspec.Struct, frozen=True):
    """Positions in the row. Whatever lies between the two is neither good nor bad, or untried."""

    good: int
    bad: int


def find_boundary(count: int, probe: Callable[[int], Verdict]) -> Boundary:
    """Return the boundary among `count` releases, of which the first is good and the last bad.

    To look for a fix, give the row newest first.
    """
    good = 0
    bad = count - 1
    undecided: set[int] = set()
    while (at := _next(good, bad, undecided)) is not None:
        verdict = probe(at)
        if verdict == "good":
            good = at
        elif verdict == "bad":
            bad = at
        else:
            undecided.add(at)
    return Boundary(good, bad)


def _next(good: int, bad: int, undecided: set[int]) -> int | None:
    """Return the middle of the longest untried stretch, or None if the search is over.

    Undecided releases tend to be neighbours, so it is best to keep far from them.
    """
    inside = sorted(at for at in undecided if good < at < bad)
    stretches = list(itertools.pairwise([good, *inside, bad]))
    if len(inside) >= PATIENCE:
        stretches = [stretches[0], stretches[-1]]
    low, high = max(stretches, key=lambda stretch: stretch[1] - stretch[0])
    # Rounding up shortens a search that meets only good releases. That pays for the one more
    # probe which such a search needs: that the failing tests also fail when they run alone.
    return (low + high + 1) // 2 if high - low > 1 else None
