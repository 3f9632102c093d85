"""Which rows of a matrix can exist, found with few resolver runs.

A refused row is shrunk to a minimal conflict, and the search for the next row avoids every known
conflict. The cost so follows the number of conflicts and not the size of the product.

Inside, each value of each axis is one bit of an integer. A row, a partial row and a conflict are
all such masks, so "does this row hold that conflict" is one `&`.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from enum import Enum

Row = tuple[int, ...]
"""One value index an axis. Values are ordered from oldest to newest."""

Partial = Mapping[int, int]
"""Axis index -> value index."""

Pair = tuple[tuple[int, int], tuple[int, int]]
"""((axis, value), (axis, value)), the lower axis first."""

Rank = Callable[[int, int], tuple[float, ...]]
"""(value's bit number, mask of the row so far) -> a key; the lowest is tried first."""


class Answer(Enum):
    YES = "yes"
    NO = "no"
    UNKNOWN = "unknown"


@dataclass(frozen=True)
class Constraints:
    """What makes a row feasible. Neither function is asked the same thing twice."""

    allowed: Callable[[Partial], bool]
    """Cheap. False means that no completion is allowed; exact on full rows."""

    resolves: Callable[[Partial], Answer]
    """Costly. The truth on a full row. On a partial row only NO counts: no completion resolves."""


@dataclass(frozen=True)
class Budget:
    """When to give up. These are counts, never times, so a plan is the same on every machine."""

    tries: int = 10
    """Refused rows that one pair or extreme may cost; also the retries of one UNKNOWN."""

    spare_tries: int = 2000
    """Further refused rows, shared by all searches."""

    retries: int = 100
    """Rows spent in vain on pairs that UNKNOWN answers stand in the way of."""

    steps: int = 20_000
    """Values tried in one search for a row that avoids the known conflicts."""


DEFAULT_BUDGET = Budget()


class OutOfBudget(Exception):
    """A search stopped before it found a row or proved that there is none."""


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


class Feasibility:
    """Asks the constraints, and remembers and generalises their answers."""

    def __init__(self, sizes: Sequence[int], constraints: Constraints, budget: Budget) -> None:
        self.axes = Axes(sizes)
        self.budget = budget
        self.confirmed: list[int] = []
        self.unanswered: list[int] = []
        self.proven = Conflicts(self.axes)
        # Also what gave UNKNOWN. That is worth avoiding, but it proves nothing.
        self.avoided = Conflicts(self.axes)
        self._constraints = constraints
        self._conflicts: list[int] = []
        self._doubts: list[int] = []
        self._allowed: dict[int, bool] = {}
        self._answers: dict[int, Answer] = {}
        self._witnesses = [0] * len(self.axes.places)  # by value: a bit for each confirmed row
        self._hits: Counter[int] = Counter()
        self._misses: Counter[int] = Counter()
        self._spare_tries = budget.spare_tries
        for bit in range(len(self.axes.places)):
            self.allows(1 << bit)

    def allows(self, mask: int) -> bool:
        """Ask the cheap constraint, and learn from a refusal."""
        if mask not in self._allowed and not self._is_allowed(mask):
            self._learn(_minimal(mask, lambda part: not self._is_allowed(part)))
        return self._allowed[mask]

    def witness(self, mask: int) -> int | None:
        """A confirmed row that holds `mask`."""
        rows = (1 << len(self.confirmed)) - 1
        for bit in bits(mask):
            rows &= self._witnesses[bit]
        return self.confirmed[rows.bit_length() - 1] if rows else None

    def was_asked(self, row: int) -> bool:
        return row in self._answers

    def check(self, row: int, *, explain_unknown: bool = True) -> Answer:
        """The truth about a full row. After NO, or an explained UNKNOWN, searches avoid it."""
        if self.proven.within(row) or not self.allows(row):
            return Answer.NO
        answer = self._ask(row)
        if answer is Answer.UNKNOWN and explain_unknown:
            doubt = _minimal(row, lambda part: self._probe(part) is not Answer.YES)
            if self._ask(doubt) is Answer.NO:
                answer, row = Answer.NO, doubt
            else:
                self._doubts.append(doubt)
                self.avoided.add(doubt)
        if answer is Answer.NO:
            self._explain(row)
        return answer

    def refutes(self, mask: int) -> bool:
        """Ask the resolver about a partial row, and learn from a refusal."""
        if self._probe(mask) is not Answer.NO:
            return False
        self._explain(mask)
        return True

    def attempts(self) -> Iterator[int]:
        """Count the rows that one search may try; raises `OutOfBudget` after the last."""
        attempt = 0
        while attempt < self.budget.tries or self._spare_tries > 0:
            self._spare_tries -= attempt >= self.budget.tries
            yield attempt
            attempt += 1
        raise OutOfBudget

    def complete(
        self, start: int, rank: Rank, conflicts: Conflicts, *, unasked: bool = False
    ) -> int | None:
        """An allowed row that holds `start` and none of `conflicts`; None if there is none.

        Never runs the resolver. Raises `OutOfBudget` when the search is too long.
        """
        return _Search(self, conflicts, rank, start, unasked).run()

    def _is_allowed(self, mask: int) -> bool:
        if mask not in self._allowed:
            self._allowed[mask] = self._constraints.allowed(self.axes.partial(mask))
        return self._allowed[mask]

    def _ask(self, mask: int) -> Answer:
        if mask not in self._answers:
            answer = self._answers[mask] = self._constraints.resolves(self.axes.partial(mask))
            if mask.bit_count() == len(self.axes.sizes):
                if answer is Answer.YES:
                    self._confirm(mask)
                elif answer is Answer.UNKNOWN:
                    self.unanswered.append(mask)
        return self._answers[mask]

    def _probe(self, part: int) -> Answer:
        return Answer.YES if self.witness(part) is not None else self._ask(part)

    def _confirm(self, row: int) -> None:
        for bit in bits(row):
            self._witnesses[bit] |= 1 << len(self.confirmed)
        self.confirmed.append(row)
        # UNKNOWN is not monotone: an axis left open can pick a release that fails to build.
        standing = [doubt for doubt in self._doubts if doubt & row != doubt]
        if len(standing) < len(self._doubts):
            self._doubts = standing
            self.avoided = Conflicts(self.axes, self._conflicts + standing)

    def _explain(self, refused: int) -> None:
        conflict = _minimal(self._guess(refused), lambda part: self._probe(part) is Answer.NO)
        self._hits[self.axes.scope(conflict)] += 1
        self._learn(conflict)

    def _guess(self, refused: int) -> int:
        """A refused part of `refused`, looked for on the axes that clashed before.

        In real matrices the same few axes clash again and again, so this usually costs a run or two
        where shrinking costs one an axis. Axes that seldom turn out guilty are no longer tried.
        """
        width = refused.bit_count()
        odds = {
            scope: hits / (hits + self._misses[scope] + 1) for scope, hits in self._hits.items()
        }
        for scope in sorted(odds, key=lambda scope: -odds[scope]):
            if odds[scope] * width < 1:
                break
            part = refused & scope
            if part and self._probe(part) is Answer.NO:
                return part
            self._misses[scope] += self.witness(part) is None
        return refused

    def _learn(self, conflict: int) -> None:
        self._conflicts.append(conflict)
        self.proven.add(conflict)
        self.avoided.add(conflict)


def _minimal(mask: int, fails: Callable[[int], bool]) -> int:
    """Drop every value that `fails` does not need, but never the last one."""
    for bit in reversed(list(bits(mask))):
        rest = mask ^ (1 << bit)
        if rest and fails(rest):
            mask = rest
    return mask


class _Search:
    """Depth-first search with forward checking and conflict-directed backjumping.

    A dead end reports the chosen values that caused it, and the search goes straight back to the
    latest of them. Otherwise a clash among three axes would be met again under every combination
    of the unrelated ones.
    """

    def __init__(
        self, known: Feasibility, conflicts: Conflicts, rank: Rank, start: int, unasked: bool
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
        live &= ~self._conflicts.partners[bit]
        for conflict in self._conflicts.larger[bit]:
            rest = conflict & ~chosen
            if not rest & (rest - 1):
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
            cause = self._conflicts.through(bit, row) or self._descend(
                row, self._narrow(live, bit, row), others
            )
            if self._found is not None or not cause >> bit & 1:
                return cause
            blame |= cause
        for bit in bits(span & ~live):
            blame |= self._conflicts.through(bit, chosen | 1 << bit)
        return blame & chosen

    def _finish(self, row: int) -> int:
        if row in self._conflicts.rows or (self._unasked and self._known.was_asked(row)):
            return row
        if not self._known.allows(row):
            return self._conflicts.within(row) or row
        self._found = row
        return 0
