"""The pure searches, held against brute force in made-up worlds."""

import itertools
import math
import random

import pytest

from compatmatrix.diagnose.bisect.boundary import PATIENCE, find_boundary
from compatmatrix.diagnose.bisect.drift import explain


def search(row):
    asked = []
    found = find_boundary(len(row), lambda at: asked.append(at) or row[at])
    assert len(asked) == len(set(asked))
    assert not {0, len(row) - 1} & set(asked)
    return found, asked


@pytest.mark.parametrize("count", [*range(2, 70), 128, 129, 130, 500])
def test_every_boundary_is_found_within_the_bound(count):
    for first_bad in range(1, count):
        found, asked = search(["good"] * first_bad + ["bad"] * (count - first_bad))
        assert (found.good, found.bad) == (first_bad - 1, first_bad)
        ends, failing_tests_alone = 2, first_bad == count - 1
        assert ends + len(asked) + failing_tests_alone <= math.ceil(math.log2(count)) + 2


def test_undecided_releases_blur_the_boundary_only_where_they_touch_it():
    for seed in range(2000):
        rng = random.Random(seed)
        count = rng.randint(2, 60)
        first_bad = rng.randint(1, count - 1)
        row = ["good"] * first_bad + ["bad"] * (count - first_bad)
        for at in rng.sample(range(1, count - 1), rng.randint(0, min(count - 2, PATIENCE - 1))):
            row[at] = rng.choice(["untestable", "different-error"])
        found, _ = search(row)
        last_good = max(at for at in range(count) if row[at] == "good")
        assert (found.good, found.bad) == (last_good, row.index("bad")), seed


def test_a_long_undecided_stretch_is_not_walked_through():
    found, asked = search(["good"] * 20 + ["different-error"] * 400 + ["bad"] * 30)
    assert (found.good, found.bad) == (19, 420)
    assert len(asked) < 30


def test_of_several_boundaries_a_true_one_is_found():
    for seed in range(300):
        row = ["good", *random.Random(seed).choices(["good", "bad"], k=30), "bad"]
        found, _ = search(row)
        assert (row[found.good], row[found.bad], found.bad) == ("good", "bad", found.good + 1)


class World:
    """Packages whose releases are 0, 1, 2...; the good lock has 0 and the bad lock the newest.

    A fault is an error and the lowest releases that cause it together; the first that holds is
    the one seen. Each of `needs` is (a, b): any later a requires a later b.
    """

    def __init__(self, rng, packages, releases=1):
        self.names = [f"p{n:02}" for n in range(packages)]
        self.newest = {name: rng.randint(1, releases) for name in self.names}
        self.good = dict.fromkeys(self.names, "0")
        self.bad = {name: str(version) for name, version in self.newest.items()}
        self.faults, self.spec, self.ran, self.named_after = [], [], [], None
        self.own_trouble = lambda pins: None
        self._rng = rng

    def break_by(self, *names):
        lowest = {name: self._rng.randint(1, self.newest[name]) for name in names}
        self.faults.append((f"error {len(self.faults)}", lowest))

    def outcome(self, pins):
        holding = (e for e, low in self.faults if all(int(pins[n]) >= low[n] for n in low))
        return self.own_trouble(pins) or next(holding, "pass")

    def settle(self, fixed, near, far):
        pins = {**near, **fixed}
        for _ in range(len(self.names)):
            for a, b in self.spec:
                if pins[a] != "0" and pins[b] == "0":
                    if b not in fixed and far[b] != "0":
                        pins[b] = far[b]
                    elif a not in fixed:
                        pins[a] = "0"
        return None if any(pins[a] != "0" and pins[b] == "0" for a, b in self.spec) else pins

    def move(self, package, version, near, far):
        return self.settle({package: version}, near, far)

    def probe(self, pins, like):
        if pins not in self.ran:
            self.ran.append(pins)
        outcome = self.outcome(pins)
        if outcome in ("pass", "untestable"):
            return "good" if outcome == "pass" else outcome
        return "bad" if outcome == self.outcome(like) else "different-error"

    def between(self, package, good, bad):
        return [str(version) for version in range(int(good) + 1, int(bad))]

    def suspect(self, packages):
        self.named_after = self.named_after or len(self.ran)

    def explained(self):
        self.ran = [self.bad, self.good]
        found = explain(self, self.good, self.bad)
        assert found.cured in self.ran
        assert self.outcome(found.cured) == "pass"
        for one in found.suspects:
            assert one.good in self.ran
            assert one.bad in self.ran
        return found

    def expected(self):
        return {name: low[name] for _, low in self.faults for name in low}

    def fewest_to_hold(self):
        """By brute force."""
        for size in range(len(self.names) + 1):
            for names in itertools.combinations(self.names, size):
                if self.outcome(self.bad | dict.fromkeys(names, "0")) == "pass":
                    return size


def first_bad(found):
    assert all(int(f.bad[f.package]) - int(f.good[f.package]) == 1 for f in found.suspects)
    return {one.package: int(one.bad[one.package]) for one in found.suspects}


@pytest.mark.parametrize("culprit", range(50))
def test_one_culprit_among_fifty_takes_at_most_twelve_probes(culprit):
    world = World(random.Random(culprit), 50)
    world.break_by(world.names[culprit])
    assert first_bad(world.explained()) == world.expected()
    assert len(world.ran) + 1 <= 12  # The one more shows that the failing tests fail alone.


def test_its_releases_add_a_binary_search():
    for seed in range(100):
        rng = random.Random(seed)
        world = World(rng, 50, releases=40)
        world.break_by(name := rng.choice(world.names))
        assert first_bad(world.explained()) == world.expected()
        assert world.named_after <= 9
        assert len(world.ran) <= 10 + math.ceil(math.log2(world.newest[name]))


@pytest.mark.parametrize("sizes", [(1, 1), (1, 1, 1), (2,), (3,), (2, 1), (1, 2), (2, 2)])
@pytest.mark.parametrize("one_error", [False, True])
def test_independent_and_interacting_culprits(sizes, one_error):
    for seed in range(100):
        rng = random.Random(seed)
        world = World(rng, rng.randint(4, 14), releases=6)
        names = iter(rng.sample(world.names, sum(sizes)))
        for size in sizes:
            world.break_by(*itertools.islice(names, size))
        if one_error:
            world.faults = [("error", lowest) for _, lowest in world.faults]
        found = world.explained()
        assert first_bad(found) == world.expected(), seed
        assert len(found.held) == world.fewest_to_hold(), seed
        groups = {frozenset([one.package, *one.partners]) for one in found.suspects}
        assert groups == {frozenset(lowest) for _, lowest in world.faults}, seed


@pytest.mark.parametrize("trouble", ["untestable", "an error of its own"])
@pytest.mark.parametrize("culprits", [1, 2])
def test_half_way_locks_that_go_wrong_get_no_blame(trouble, culprits):
    for seed in range(200):
        rng = random.Random(seed)
        world = World(rng, rng.randint(6, 20), releases=5)
        guilty = rng.sample(world.names, culprits)
        for name in guilty:
            world.break_by(name)
        innocent = [name for name in world.names if name not in guilty]
        pairs = [rng.sample(innocent, 2) for _ in range(3)]
        world.own_trouble = lambda pins, pairs=pairs: (
            trouble if any(pins[a] != "0" and pins[b] == "0" for a, b in pairs) else None
        )
        assert first_bad(world.explained()) == world.expected(), seed


def test_packages_that_only_move_along_get_no_blame():
    for seed in range(400):
        rng = random.Random(seed)
        world = World(rng, rng.randint(3, 15), releases=4)
        order = rng.sample(world.names, len(world.names))
        world.spec = [sorted(rng.sample(order, 2), key=order.index) for _ in range(4)]
        world.break_by(rng.choice(world.names))
        assert first_bad(world.explained()) == world.expected(), seed


def test_packages_that_cannot_be_parted_are_named_together():
    world = World(random.Random(0), 8)
    world.spec = [("p01", "p06"), ("p06", "p01")]
    world.break_by("p06")
    found = world.explained()
    assert {one.package: one.partners for one in found.suspects} == {
        "p01": ("p06",),
        "p06": ("p01",),
    }


def test_a_release_between_the_locks_parts_them():
    world = World(random.Random(0), 8)
    world.bad["p06"] = "5"
    world.spec = [("p01", "p06"), ("p06", "p01")]
    world.faults = [("error", {"p06": 3})]
    assert first_bad(world.explained()) == {"p06": 3}


def test_no_cure_is_claimed_that_was_not_seen():
    world = World(random.Random(0), 4)
    world.break_by("p00")
    world.own_trouble = lambda pins: "untestable" if pins == world.bad | {"p00": "0"} else None
    found = explain(world, world.good, world.bad)
    assert ([one.package for one in found.suspects], found.cured) == (["p00"], None)
