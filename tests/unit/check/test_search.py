"""The search ends on a smallest set of nodes, in few trials."""

import random

import pytest

from compatmatrix.modelcheck.blame.search import Search
from compatmatrix.modelcheck.blame.symptom import Symptom


def searched(node_count, needed):
    trials = []

    def shows(nodes):
        trials.append(nodes)
        return needed <= set(nodes)

    search = Search(node_count, shows)
    search.run(lambda last: list(range(last, -1, -1)))
    return search.smallest, len(trials)


def test_any_set_of_nodes_is_found_exactly():
    seeded = random.Random(0)
    for _ in range(500):
        count = seeded.randint(1, 60)
        needed = set(seeded.sample(range(count), seeded.randint(1, min(count, 4))))
        assert searched(count, needed)[0] == sorted(needed)


@pytest.mark.parametrize("first", [0, 250, 497])
def test_three_fused_nodes_among_500_take_few_trials(first):
    assert searched(500, {first, first + 1, first + 2})[1] <= 16


def test_a_search_that_is_stopped_has_the_smallest_so_far():
    answers = iter([True, False])
    search = Search(100, lambda nodes: next(answers))
    with pytest.raises(StopIteration):
        search.run(lambda last: [last])
    assert search.smallest == list(range(50))


def test_a_part_must_fail_as_the_whole_does():
    whole = Symptom("refused", "Fail: Load model from /a/b.onnx failed: no kernel for Erfc(17)")
    assert whole.is_like(
        Symptom("refused", "Fail: Load model from /c/d failed: no kernel for Erfc(9)")
    )
    assert not whole.is_like(Symptom("refused", "TypeError: the shape must be a constant"))
    assert not whole.is_like(whole._replace(kind="failed"))
    assert Symptom("wrong", "output 'a'").is_like(Symptom("wrong", "NaN"))
