"""Which rows of a matrix can exist, found with few resolver runs.

A refused row is shrunk to a minimal conflict, and the search for the next row avoids every known
conflict. The cost so follows the number of conflicts and not the size of the product.
"""

from __future__ import annotations

import itertools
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
    """All that the constraints have answered so far, and the conflicts that follow from it."""

    def __init__(self, sizes: Sequence[int], constraints: Constraints, budget: Budget) -> None:
        self.axes = Axes(sizes)
        self.budget = budget
        self.confirmed: list[int] = []
        """The full rows that were answered YES."""
        self.unanswered: list[int] = []
        """The full rows that were answered UNKNOWN."""
        self.proven = Conflicts(self.axes)
        self.avoided = Conflicts(self.axes)
        """The proven conflicts and the doubts. A doubt is a part that gave UNKNOWN."""
        self._constraints = constraints
        self._conflicts: list[int] = []
        self._doubts: list[int] = []
        self._allowed: dict[int, bool] = {}
        self._answers: dict[int, Answer] = {}
        # For each value, a mask over `confirmed`: bit n is set if row n has that value.
        self._witnesses = [0] * len(self.axes.places)
        # By scope, how often a conflict was found on those axes, and how often looked for in vain.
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
        """Return the latest confirmed row that holds `mask`, if there is one."""
        rows = (1 << len(self.confirmed)) - 1
        for bit in bits(mask):
            rows &= self._witnesses[bit]
        return self.confirmed[rows.bit_length() - 1] if rows else None

    def was_asked(self, row: int) -> bool:
        return row in self._answers

    def check(self, row: int, *, explain_unknown: bool = True) -> Answer:
        """Return whether a full row is feasible.

        After NO, the part that is to blame is learnt, and searches avoid it. The same is done
        after UNKNOWN, unless `explain_unknown` is off.
        """
        if self.proven.within(row) or not self.allows(row):
            return Answer.NO
        answer = self._ask(row)
        if answer is Answer.UNKNOWN and explain_unknown:
            doubt = _minimal(row, lambda part: self._ask_part(part) is not Answer.YES)
            if self._ask(doubt) is Answer.NO:
                self._explain(doubt)
                return Answer.NO
            self._doubts.append(doubt)
            self.avoided.add(doubt)
        if answer is Answer.NO:
            self._explain(row)
        return answer

    def refutes(self, mask: int) -> bool:
        """Ask the resolver about a partial row, and learn from a refusal."""
        if self._ask_part(mask) is not Answer.NO:
            return False
        self._explain(mask)
        return True

    def attempts(self) -> Iterator[int]:
        """Yield a number for each row that one search may try, then raise `OutOfBudget`."""
        for attempt in itertools.count():
            if attempt >= self.budget.tries:
                if self._spare_tries <= 0:
                    raise OutOfBudget
                self._spare_tries -= 1
            yield attempt

    def complete(
        self, start: int, rank: Rank, conflicts: Conflicts, *, unasked: bool = False
    ) -> int | None:
        """Return an allowed row that holds `start` and none of `conflicts`, or None.

        With `unasked`, it must be a row that the resolver has not seen. This never runs the
        resolver, and raises `OutOfBudget` when the search is too long.
        """
        return RowSearch(self, conflicts, rank, start, unasked).run()

    def _is_allowed(self, mask: int) -> bool:
        if mask not in self._allowed:
            self._allowed[mask] = self._constraints.allowed(self.axes.partial(mask))
        return self._allowed[mask]

    def _ask(self, mask: int) -> Answer:
        if mask not in self._answers:
            answer = self._constraints.resolves(self.axes.partial(mask))
            self._answers[mask] = answer
            is_full_row = mask.bit_count() == len(self.axes.sizes)
            if is_full_row:
                if answer is Answer.YES:
                    self._confirm(mask)
                elif answer is Answer.UNKNOWN:
                    self.unanswered.append(mask)
        return self._answers[mask]

    def _ask_part(self, part: int) -> Answer:
        """Ask about a partial row, unless a confirmed row holds it."""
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
        """Shrink a refused mask to the conflict in it, and learn that."""
        conflict = _minimal(self._guess(refused), lambda part: self._ask_part(part) is Answer.NO)
        self._hits[self.axes.scope(conflict)] += 1
        self._learn(conflict)

    def _guess(self, refused: int) -> int:
        """Return a refused part of `refused`, looked for on the axes that clashed before.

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
            if part and self._ask_part(part) is Answer.NO:
                return part
            did_cost_a_run = self.witness(part) is None
            if did_cost_a_run:
                self._misses[scope] += 1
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
