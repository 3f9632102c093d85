"""The oldest and newest row, held against the sorted product."""

from itertools import product
from random import Random

import pytest

from compatmatrix.plan.constraints import Answer, Budget, Constraints
from compatmatrix.plan.extremes import UnsureExtremes, extremes


def holds(partial, clashes):
    return any(partial.items() >= clash.items() for clash in clashes)


def constraints(excluded=(), conflicts=(), broken=(), asked=None):
    def resolves(partial):
        if asked is not None:
            asked.append(dict(partial))
        if holds(partial, conflicts):
            return Answer.NO
        return Answer.UNKNOWN if holds(partial, broken) else Answer.YES

    return Constraints(lambda partial: not holds(partial, excluded), resolves)


def clashes(random, sizes, count):
    axes = range(len(sizes))
    scopes = [random.sample(axes, min(len(sizes), random.randint(2, 3))) for _ in range(count)]
    return [{axis: random.randrange(sizes[axis]) for axis in scope} for scope in scopes]


def ends(sizes, refused):
    rows = [r for r in product(*map(range, sizes)) if not holds(dict(enumerate(r)), refused)]
    return tuple(sorted({*rows[:1], *rows[-1:]}))


@pytest.mark.parametrize("seed", range(150))
def test_the_ends_match_the_sorted_product_or_are_said_to_be_unsure(seed):
    random = Random(seed)
    sizes = [random.randint(2, 4) for _ in range(random.randint(1, 5))]
    excluded = clashes(random, sizes, random.randint(0, 2 * len(sizes)))
    conflicts = clashes(random, sizes, random.randint(0, 4 * len(sizes)))
    broken = clashes(random, sizes, 3 * (seed % 2))
    expected = ends(sizes, excluded + conflicts + broken)
    given = constraints(excluded, conflicts, broken)
    if expected == ends(sizes, excluded + conflicts):
        assert extremes(sizes, given) == expected
    else:
        with pytest.raises(UnsureExtremes, match="no answer") as raised:
            extremes(sizes, given)
        assert raised.value.rows == expected
        assert raised.value.unanswered


@pytest.mark.parametrize(
    ("sizes", "conflicts", "expected"),
    [
        ([3, 3], [], ((0, 0), (2, 2))),
        ([3, 3], [{0: 0, 1: 0}, {0: 2, 1: 2}], ((0, 1), (2, 1))),  # earlier axes count most
        ([2, 1], [{0: 0}], ((1, 0),)),
        ([2, 2], [{1: 0}, {1: 1}], ()),
        ([2, 0], [], ()),
        ([], [], ((),)),
        ([], [{}], ()),
    ],
)
def test_small_matrices(sizes, conflicts, expected):
    assert extremes(sizes, constraints(conflicts=conflicts)) == expected


def test_without_conflicts_two_resolver_runs_are_enough():
    asked = []
    assert extremes([10] * 12, constraints(asked=asked)) == ((0,) * 12, (9,) * 12)
    assert len(asked) == 2


def test_a_clash_between_the_first_and_last_axis_does_not_enumerate_the_others():
    asked = []
    conflicts = [{0: 0, 11: value} for value in range(10)]
    rows = extremes([10] * 12, constraints(conflicts=conflicts, asked=asked))
    assert rows == ((1,) + (0,) * 11, (9,) * 12)
    assert len(asked) <= 60


def test_a_spent_budget_is_reported_with_the_end_that_was_found():
    given = constraints(conflicts=[{0: 0, 1: value} for value in range(5)])
    with pytest.raises(UnsureExtremes, match="budget") as raised:
        extremes([2, 5], given, budget=Budget(tries=2, spare_tries=0))
    assert (raised.value.rows, raised.value.unanswered) == (((1, 4),), ())
