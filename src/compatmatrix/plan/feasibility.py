"""Which rows of a matrix can exist, found with few resolver runs.

A refused row is shrunk to a minimal conflict, and the search for the next row avoids every known
conflict. The cost so follows the number of conflicts and not the size of the product.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Sequence

from compatmatrix.plan.constraints import (
    Answer,
    Budget,
    Constraints,
    OutOfBudget,
)
from compatmatrix.plan.masks import Axes, Conflicts, bits
from compatmatrix.plan.row_search import Rank, RowSearch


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
        return RowSearch(self, conflicts, rank, start, unasked).run()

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
