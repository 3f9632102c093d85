"""Pairwise coverage, held against a verifier that enumerates the whole product."""

import os
import subprocess
import sys
from dataclasses import dataclass, field
from itertools import combinations, product
from math import prod
from random import Random

import pytest

from compatmatrix.plan.constraints import Answer, Budget, Constraints
from compatmatrix.plan.pairwise import Coverage, pairwise


def holds(partial, clashes):
    return any(partial.items() >= clash.items() for clash in clashes)


@dataclass
class Matrix:
    """Constraints from lists of partial rows, which records what the resolver is asked."""

    sizes: list
    excluded: list = field(default_factory=list)
    conflicts: list = field(default_factory=list)
    broken: list = field(default_factory=list)  # UNKNOWN wherever these occur
    faults: float = 0.0  # the share of all questions that get UNKNOWN by chance
    blind: bool = False  # nothing is ever refused before the row is full
    asked: list = field(default_factory=list)

    def allowed(self, partial):
        return self.hides(partial) or not holds(partial, self.excluded)

    def hides(self, partial):
        return self.blind and len(partial) < len(self.sizes)

    def answer(self, partial):
        if self.faults and Random(str(sorted(partial.items()))).random() < self.faults:
            return Answer.UNKNOWN
        if not self.hides(partial) and holds(partial, self.conflicts):
            return Answer.NO
        return Answer.UNKNOWN if holds(partial, self.broken) else Answer.YES

    def resolves(self, partial):
        self.asked.append(dict(partial))
        return self.answer(partial)

    def plan(self, keep=(), **options):
        self.asked.clear()
        return pairwise(self.sizes, Constraints(self.allowed, self.resolves), keep, **options)


def pairs_of(rows):
    return {pair for row in rows for pair in combinations(enumerate(row), 2)}


def all_pairs(sizes):
    values = [[(axis, value) for value in range(size)] for axis, size in enumerate(sizes)]
    return {pair for two in combinations(values, 2) for pair in product(*two)}


def verify_shape(matrix, coverage):
    """What can be checked without enumerating."""
    asked = {tuple(sorted(partial.items())) for partial in matrix.asked}
    assert len(asked) == len(matrix.asked)
    assert len(set(coverage.rows)) == len(coverage.rows)
    for row in coverage.rows:
        assert tuple(enumerate(row)) in asked
        assert matrix.allowed(dict(enumerate(row)))
        assert matrix.answer(dict(enumerate(row))) is Answer.YES
    listed = [*pairs_of(coverage.rows), *coverage.impossible, *coverage.undecided]
    assert sorted(listed) == sorted(all_pairs(matrix.sizes))


def verify(matrix, coverage):
    """Returns the feasible pairs that were missed."""
    verify_shape(matrix, coverage)
    rows = [(row, dict(enumerate(row))) for row in product(*map(range, matrix.sizes))]
    possible = [(r, p) for r, p in rows if not holds(p, matrix.excluded + matrix.conflicts)]
    assert not pairs_of(row for row, _ in possible) & set(coverage.impossible)
    for pair in coverage.impossible:
        blamed = coverage.clashes[pair]
        assert all(holds(clash, matrix.excluded + matrix.conflicts) for clash in blamed)
        assert all(holds(partial, blamed) for _, partial in rows if holds(partial, [dict(pair)]))
    feasible = [row for row, partial in possible if matrix.answer(partial) is Answer.YES]
    return pairs_of(feasible) - pairs_of(coverage.rows)


def clashes(random, sizes, width, count):
    if width > len(sizes):
        return []
    scopes = [random.sample(range(len(sizes)), width) for _ in range(count)]
    return [{axis: random.randrange(sizes[axis]) for axis in scope} for scope in scopes]


def random_matrix(seed, **options):
    random = Random(seed)
    sizes = [random.randint(1, 4) for _ in range(random.randint(2, 5))]

    def some(*counts):
        return [
            clash
            for width, most in enumerate(counts, start=1)
            for clash in clashes(random, sizes, width, random.randint(0, most))
            if prod(sizes[axis] for axis in clash) > 1
        ]

    return Matrix(sizes, excluded=some(1, 2, 2), conflicts=some(0, 5, 4, 2), **options)


def framework_matrix(releases=9):
    """Shaped like Python, TensorFlow, Keras, numpy, onnxruntime, onnx, tf2onnx and TVM."""
    sizes = [4, releases, 3, 6, 5, 5, 2, 4]

    def unless(first, second, fits):
        values = product(range(sizes[first]), range(sizes[second]))
        return [{first: a, second: b} for a, b in values if not fits(a, b)]

    return Matrix(
        sizes,
        excluded=unless(0, 1, lambda python, tf: 2 * python - 2 <= tf <= 2 * python + 4)
        + unless(0, 3, lambda python, numpy: numpy >= python),
        conflicts=unless(1, 2, lambda tf, keras: keras == 0 if tf < 3 else keras > 0)
        + unless(1, 3, lambda tf, numpy: tf // 3 <= numpy <= tf // 2 + 2)
        + unless(3, 4, lambda numpy, runtime: numpy < 4 or runtime > 1)
        + unless(1, 5, lambda tf, onnx: tf > 3 or onnx < 3)
        + unless(5, 6, lambda onnx, converter: converter == 1 or onnx < 4)
        + [{1: 5, 5: 1, 6: 0}, {3: 2, 4: 3, 7: 1}, {0: 2, 4: 0, 7: 3}],
    )


@pytest.mark.parametrize("blind", [False, True])
@pytest.mark.parametrize("seed", range(30))
def test_every_feasible_pair_is_covered_and_the_rest_proven_impossible(seed, blind):
    matrix = random_matrix(seed, blind=blind)
    coverage = matrix.plan()
    assert not verify(matrix, coverage)
    assert not coverage.undecided


@pytest.mark.parametrize("seed", range(100, 130))
def test_unknown_answers_prove_nothing_and_hide_no_feasible_pair(seed):
    matrix = random_matrix(seed, faults=0.2 * (seed % 2))
    matrix.broken = clashes(Random(seed), matrix.sizes, 1 + seed % 3, 1)
    assert not verify(matrix, matrix.plan())


@pytest.mark.parametrize(
    ("sizes", "rows"),
    [
        ([3] * 4, 9),
        ([3] * 13, 15),
        ([4] * 15 + [3] * 17 + [2] * 29, 30),
        ([60] * 3, 3600),
    ],
)
def test_unconstrained_sizes(sizes, rows):
    """The first three are the figures in docs/performance.md."""
    matrix = Matrix(sizes)
    coverage = matrix.plan()
    verify_shape(matrix, coverage)
    assert not coverage.impossible
    assert not coverage.undecided
    assert len(coverage.rows) == rows


def test_a_realistic_matrix_takes_few_rows_and_few_resolver_runs():
    matrix = framework_matrix()
    coverage = matrix.plan()
    verify_shape(matrix, coverage)
    assert not coverage.undecided
    assert len(coverage.rows) <= 50
    assert len(matrix.asked) <= 450  # of 129,600 rows


def test_a_huge_product_is_not_enumerated():
    sizes = [10] * 12
    # The last axis is left with no value, which no single conflict says.
    implied = [{value % 2: 0, 11: value} for value in range(10)]
    matrix = Matrix(sizes, excluded=implied, conflicts=clashes(Random(0), sizes, 2, 15))
    coverage = matrix.plan()
    verify_shape(matrix, coverage)
    assert not coverage.undecided
    stated = {tuple(sorted(clash.items())) for clash in implied + matrix.conflicts}
    assert set(coverage.impossible) == stated | {((0, 0), (1, 0))}
    assert len(matrix.asked) <= 800


def test_a_conflict_is_met_in_one_row_only_and_an_excluded_row_never():
    matrix = Matrix([4] * 5, excluded=[{0: 1, 4: 1}], conflicts=[{1: 2, 3: 0}, {2: 3}])
    matrix.plan()
    rows = [partial for partial in matrix.asked if len(partial) == 5]
    assert sum(holds(row, matrix.conflicts) for row in rows) == 2
    assert not any(holds(partial, matrix.excluded) for partial in matrix.asked)


def test_a_release_that_fails_to_build_leaves_only_its_own_pairs_undecided():
    matrix = Matrix([4] * 5, broken=[{2: 1}])
    coverage = matrix.plan()
    assert set(coverage.undecided) == {pair for pair in all_pairs(matrix.sizes) if (2, 1) in pair}
    assert not coverage.impossible
    assert {row[2] for row in coverage.unanswered} == {1}
    assert sum(holds(partial, matrix.broken) for partial in matrix.asked) <= 30


def test_an_index_that_is_down_costs_a_bounded_number_of_runs():
    matrix = Matrix([6] * 8, faults=1.0)
    coverage = matrix.plan()
    assert (coverage.rows, coverage.impossible) == ((), ())
    assert set(coverage.undecided) == all_pairs(matrix.sizes)
    assert len(matrix.asked) <= 400


@pytest.mark.parametrize("budget", [Budget(tries=2, spare_tries=0, retries=0), Budget(steps=2)])
def test_a_spent_budget_gives_undecided_pairs_and_no_false_proof(budget):
    matrix = Matrix([3] * 5, conflicts=[{0: 0, 1: 0}], blind=True)
    coverage = matrix.plan(budget=budget)
    verify(matrix, coverage)
    assert ((0, 0), (1, 0)) in coverage.undecided


def test_a_new_release_keeps_every_row_and_adds_few():
    before = framework_matrix(releases=8).plan().rows
    matrix = framework_matrix(releases=9)
    after = matrix.plan(keep=before)
    verify_shape(matrix, after)
    assert not after.undecided
    assert after.rows[: len(before)] == before
    assert len(after.rows) - len(before) <= 8


@pytest.mark.parametrize("seed", range(200, 215))
def test_kept_rows_stay_exactly_while_they_are_feasible(seed):
    matrix = random_matrix(seed)
    before = matrix.plan()
    assert matrix.plan(keep=before.rows * 2) == before
    matrix.conflicts += clashes(Random(seed), matrix.sizes, 2, 1)
    after = matrix.plan(keep=before.rows)
    assert not verify(matrix, after)
    kept = tuple(row for row in before.rows if not holds(dict(enumerate(row)), matrix.conflicts))
    assert after.rows[: len(kept)] == kept
    assert all(pairs_of([row]) - pairs_of(kept) for row in after.rows[len(kept) :])


def test_one_axis_gives_each_feasible_value_once():
    matrix = Matrix([6], excluded=[{0: 1}], conflicts=[{0: 2}], broken=[{0: 3}])
    assert matrix.plan(keep=[(4,), (2,)]) == Coverage(((4,), (0,), (5,)), (), (), ((3,),))


def test_no_axes_is_one_empty_row_and_an_empty_axis_is_none():
    assert Matrix([]).plan().rows == ((),)
    assert Matrix([], conflicts=[{}]).plan().rows == ()
    assert Matrix([1, 0, 1]).plan() == Coverage((), (((0, 0), (2, 0)),), ())


@pytest.mark.parametrize("row", [(0,), (0, 2), (-1, 0), (0, 0, 0)])
def test_a_kept_row_that_does_not_fit_is_refused(row):
    with pytest.raises(ValueError, match="does not fit"):
        Matrix([2, 2]).plan(keep=[row])


def test_the_plan_does_not_depend_on_the_hash_seed():
    code = (
        "from compatmatrix.plan.pairwise import *\n"
        "answer = lambda p: Answer.NO if p.get(0, 8) == p.get(1, 9) else Answer.YES\n"
        "print(pairwise([3] * 6, Constraints(lambda p: True, answer)))"
    )
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
    outputs = {
        subprocess.check_output(
            [sys.executable, "-c", code], env={**environment, "PYTHONHASHSEED": seed}
        )
        for seed in "12"
    }
    assert len(outputs) == 1
