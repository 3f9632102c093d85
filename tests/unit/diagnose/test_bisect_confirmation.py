"""One run that goes wrong by chance never changes the answer of a search."""

import itertools

import pytest

from compatmatrix.diagnose.bisect.confirmation import Confirmer
from compatmatrix.diagnose.bisect.drift import Explanation, narrow
from compatmatrix.errors import NoVerdictError


class Releases:
    """Releases 0 to `last` of lib. The runs whose numbers are in `flukes` go the wrong way."""

    def __init__(self, last, first_bad, flukes):
        self.ends = [{"lib": "0"}, {"lib": str(last)}]
        self.runs = {"0": ["good"], str(last): ["bad"]}
        self.overruled = {}
        self.count = 0
        self._first_bad = first_bad
        self._flukes = flukes

    def between(self, package, good, bad):
        return [str(version) for version in range(int(good) + 1, int(bad))]

    def move(self, package, version, near, far):
        return {package: version}

    def probe(self, pins, like):
        return self.overruled.get(pins["lib"]) or self.verdicts(pins, 1)[0]

    def verdicts(self, pins, runs):
        history = self.runs.setdefault(pins["lib"], [])
        while len(history) < runs:
            fails = (int(pins["lib"]) >= self._first_bad) != (self.count in self._flukes)
            history.append("bad" if fails else "good")
            self.count += 1
        return history

    def overrule(self, pins, verdict):
        self.overruled[pins["lib"]] = verdict

    def describe(self, pins):
        return f"lib {pins['lib']}"

    def blamed(self):
        def search():
            found = narrow(self, "lib", *self.ends, {})
            return Explanation((found,), found.good, found.good)

        (found,) = Confirmer(self, self.ends).confirmed(search).suspects
        return int(found.bad["lib"])


@pytest.mark.parametrize("last", [1, 2, 5, 16])
def test_any_one_fluke_is_survived(last):
    for first_bad, fluke in itertools.product(range(1, last + 1), range(8)):
        assert Releases(last, first_bad, {fluke}).blamed() == first_bad


def test_a_steady_search_costs_two_more_runs():
    releases = Releases(16, 5, ())
    releases.blamed()
    assert releases.count == 4 + 2


def test_a_release_that_goes_both_ways_gets_no_answer():
    with pytest.raises(NoVerdictError, match="lib 1 were bad, good, bad, good"):
        Releases(2, 2, {0, 2}).blamed()


def test_a_bad_end_that_failed_only_once_gets_no_answer():
    with pytest.raises(NoVerdictError, match="lib 4 were bad, good, good, good"):
        Releases(4, 5, ()).blamed()
