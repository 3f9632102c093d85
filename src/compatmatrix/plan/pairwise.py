"""Few rows that between them have every pair of values that any feasible row has.

Rows are first built greedily and confirmed one at a time, which also uncovers the conflicts. With
those known, a local search proposes a smaller table, and its rows are confirmed in turn.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import product
from random import Random

from compatmatrix.plan.blame import conflicts_behind
from compatmatrix.plan.constraints import (
    DEFAULT_BUDGET,
    Answer,
    Budget,
    Constraints,
    OutOfBudget,
    Pair,
    Partial,
    Row,
)
from compatmatrix.plan.covering import fewer_rows
from compatmatrix.plan.feasibility import Feasibility
from compatmatrix.plan.masks import Axes, bits, has_bit, pair_mask

# A proposal can run into conflicts of three or more values that no row had met. Each further
# one costs about a resolver run a row.
_PROPOSALS = 4
# After this many refused rows, the resolver is asked about the pair alone. It may see at once what
# would take a refusal for each value of a third axis.
_REFUSALS_BEFORE_ASKING_PAIR = 2


@dataclass(frozen=True)
class Coverage:
    """Every pair is in a row, or impossible, or undecided, and only one of the three."""

    rows: tuple[Row, ...]
    """The rows, all confirmed by the resolver: the kept ones in order, then the new ones sorted."""

    impossible: tuple[Pair, ...]
    """The pairs that are proven to be in no feasible row."""

    undecided: tuple[Pair, ...]
    """The pairs left open by UNKNOWN answers or by the budget."""

    unanswered: tuple[Row, ...] = ()
    """Rows answered UNKNOWN. With one axis there are no pairs, and only this shows a gap."""

    clashes: Mapping[Pair, list[Partial]] = field(default_factory=dict, compare=False)
    """For each impossible pair, refused partial rows of which every row with it holds one."""


def pairwise(
    sizes: Sequence[int],
    constraints: Constraints,
    keep: Sequence[Row] = (),
    *,
    budget: Budget = DEFAULT_BUDGET,
) -> Coverage:
    """Cover every feasible pair. The rows of `keep` that are still feasible all stay."""
    known = Feasibility(sizes, constraints, budget)
    axes = known.axes
    previous = [axes.mask(row) for row in dict.fromkeys(keep)]
    for first, second in axes.pairs():
        pair = pair_mask(first, second)
        if not pair & known.proven.values:
            known.allows(pair)  # It learns a conflict from each refusal.
    kept = _confirmed(known, previous)
    if len(sizes) < 2:
        # There are no pairs, so each value is a row. With no axis, there is one empty row.
        every_row = list(map(axes.mask, product(*map(range, sizes))))
        new = _confirmed(known, [row for row in every_row if row not in previous])
    else:
        new = _cover(known, kept)

    impossible: dict[Pair, list[Partial]] = {}
    undecided: list[Pair] = []
    for pair in _Gaps(axes, kept + new).pairs():
        first, second = bits(pair)
        places = axes.places[first], axes.places[second]
        if _is_impossible(known, pair):
            conflicts = conflicts_behind(pair, axes, known.proven, budget.steps)
            impossible[places] = [axes.partial(conflict) for conflict in conflicts]
        else:
            undecided.append(places)
    return Coverage(
        rows=(*map(axes.row, kept), *sorted(map(axes.row, new))),
        impossible=tuple(sorted(impossible)),
        undecided=tuple(sorted(undecided)),
        unanswered=tuple(sorted(map(axes.row, known.unanswered))),
        clashes=impossible,
    )


class _Gaps:
    """The pairs that no row has yet."""

    def __init__(self, axes: Axes, rows: Iterable[int]) -> None:
        self._axes = axes
        # For each value, the mask of the values that it has not shared a row with.
        self._partners = [axes.everything & ~span for span in axes.span_of]
        # `rank` asks this of the same partial row for each value of an axis.
        self._index_sum = lru_cache(maxsize=1)(lambda chosen: sum(axes.row(chosen)))
        for row in rows:
            self.close(row)

    def close(self, mask: int) -> None:
        for bit in bits(mask):
            self._partners[bit] &= ~mask

    def __contains__(self, pair: int) -> bool:
        return bool(self._partners[pair.bit_length() - 1] & pair)

    def pairs(self) -> Iterable[int]:
        """Yield each pair that is still open at its turn, those of the widest axes first."""
        axes = self._axes

        def order(pair: tuple[int, int]) -> tuple[int, int, int]:
            first, second = (axes.places[bit][0] for bit in pair)
            return -axes.sizes[first] * axes.sizes[second], first, second

        for first, second in sorted(axes.pairs(), key=order):
            if has_bit(self._partners[first], second):
                yield pair_mask(first, second)

    def rank(self, bit: int, chosen: int) -> tuple[float, ...]:
        """Rank first the value that closes the most gaps now, then that with the most left."""
        partners = self._partners[bit]
        axis, value = self._axes.places[bit]
        # Breaking ties in rotation yields a Latin square, which is the best there is for three
        # axes and which local search is slow to find when they are wide.
        turn = (value - self._index_sum(chosen)) % self._axes.sizes[axis]
        return -(partners & chosen).bit_count(), -partners.bit_count(), turn


def _confirmed(known: Feasibility, rows: Iterable[int]) -> list[int]:
    return [row for row in rows if known.check(row) is Answer.YES]


def _cover(known: Feasibility, kept: list[int]) -> list[int]:
    """Return few confirmed rows that have every feasible pair which the kept rows lack."""
    rows = _fill(known, kept)
    rows += _retry(known, kept + rows)
    best = rows
    for _ in range(_PROPOSALS):
        proposal = fewer_rows(known, rows, kept)
        if len(proposal) >= len(best):
            break
        rows = _confirmed(known, dict.fromkeys(proposal))
        is_all_confirmed = len(rows) == len(proposal)
        if not is_all_confirmed:
            rows += _fill(known, kept + rows, only_seen=True)
        best = min(best, rows, key=len)
        if is_all_confirmed:
            break
    # A proposal that lost may by luck have had a pair that was undecided until then.
    return best + _fill(known, kept + best, only_seen=True)


def _fill(known: Feasibility, rows: list[int], *, only_seen: bool = False) -> list[int]:
    """Return confirmed rows for the pairs that `rows` lack.

    With `only_seen`, only those pairs count that some confirmed row is known to have.
    """
    gaps = _Gaps(known.axes, rows)
    if only_seen:
        for pair in gaps.pairs():
            if known.witness(pair) is None:
                gaps.close(pair)
    added = []
    for pair in gaps.pairs():
        row = _find(known, pair, gaps)
        if row is None:
            row = known.witness(pair)
        if row is None:
            # Left open, a hopeless pair would go on drawing its values into other rows.
            gaps.close(pair)
        else:
            gaps.close(row)
            added.append(row)
    return added


def _find(known: Feasibility, pair: int, gaps: _Gaps) -> int | None:
    """Return a confirmed row that has the pair and closes many gaps, if one is found."""
    with suppress(OutOfBudget):
        for attempt in known.attempts():
            row = known.complete(pair, gaps.rank, known.avoided)
            if row is None:
                break
            if attempt == _REFUSALS_BEFORE_ASKING_PAIR and known.refutes(pair):
                break
            if known.check(row) is Answer.YES:
                return row
    return None


def _retry(known: Feasibility, rows: list[int]) -> list[int]:
    """Return rows for the pairs that were passed over for an UNKNOWN, which may be chance."""
    gaps = _Gaps(known.axes, rows)
    random = Random(0).random
    retries = known.budget.retries
    unknowns: Counter[int] = Counter()
    added = []

    def rank(bit: int, chosen: int) -> tuple[float, ...]:
        is_doubtful = bool(known.avoided.through(bit, chosen | 1 << bit))
        is_unproven = known.witness(1 << bit) is None
        return is_doubtful, is_unproven, random()

    waiting = [pair for pair in gaps.pairs() if not _is_impossible(known, pair)]
    # One row for each pair in turn, so that a hopeless pair cannot use up the budget.
    while waiting and retries > 0:
        pair = waiting.pop(0)
        # A release that fails to build would fail again, slowly, for each of its many pairs.
        doubt = known.avoided.within(pair) or pair
        if pair not in gaps or unknowns[doubt] >= known.budget.tries:
            continue
        try:
            row = known.complete(pair, rank, known.proven, unasked=True)
        except OutOfBudget:
            retries -= 1
            continue
        if row is None:
            continue
        answer = known.check(row, explain_unknown=False)
        if answer is Answer.YES:
            gaps.close(row)
            added.append(row)
        else:
            retries -= 1
            if answer is Answer.UNKNOWN:
                unknowns[doubt] += 1
            if not known.proven.within(pair) and not known.refutes(pair):
                waiting.append(pair)
    return added


def _is_impossible(known: Feasibility, pair: int) -> bool:
    try:
        return known.complete(pair, lambda bit, chosen: (), known.proven) is None
    except OutOfBudget:
        return False
