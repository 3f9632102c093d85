"""The search for true bounds, over made-up packages whose releases are whole numbers."""

import random

import pytest

from compatmatrix.diagnose.bounds.conclusion import YANKED, conclude
from compatmatrix.diagnose.bounds.declared import Declared
from compatmatrix.diagnose.bounds.search import CellSearch, Trial, find_floors


class Cell:
    """`passes` and `resolves` take each package's release as a keyword argument."""

    def __init__(self, python, newest, passes, resolves=lambda **_: True):
        self.cell_id = f"py{python}"
        self.python = python
        self.newest = {name: str(number) for name, number in newest.items()}
        self.passes = passes
        self.resolves = resolves
        self.ran = []

    def resolve(self, fixed):
        pins = self.newest | dict(fixed)
        return pins if self.resolves(**numbers(pins)) else "conflict"

    def run(self, pins):
        if pins not in self.ran:
            self.ran.append(pins)
        return Trial("good" if self.passes(**numbers(pins)) else "bad", pins, "boom")

    def confirm(self, failed):
        assert not self.passes(**numbers(failed.pins))


def numbers(pins):
    return {name: int(version) for name, version in pins.items()}


def search(requirements, *cells, obstacles=()):
    """Return the finding on each package, and each cell's lowest releases together."""
    lines = [Declared(text) for text in requirements]
    searches = []
    for cell in cells:
        releases = {}
        for line in lines:
            row = range(int(str(line.floor or 1)), int(cell.newest[line.package]) + 1)
            releases[line.package] = {str(n): dict(obstacles).get(n, "") for n in row}
        searches.append(CellSearch(cell, lines, releases))
    floors = find_floors(searches)
    found = {line.package: conclude(line, floors.get(line), searches) for line in lines}
    return found, [numbers(one.together) for one in searches]


def summary(bound):
    return bound.status, bound.lowest_passing, bound.corrected


def test_bounds_that_hold_cost_one_run_each_and_one_together():
    cell = Cell("3.9", {"a": 50, "b": 50}, lambda a, b: True)
    found, together = search(["a>=3", "b>=7"], cell)
    assert summary(found["a"]) == ("holds", "3", None)
    assert together == [{"a": 3, "b": 7}]
    assert len(cell.ran) == 3


def test_of_two_that_fail_only_together_the_later_is_raised():
    cell = Cell("3.9", {"a": 9, "b": 9, "c": 9}, lambda a, b, c: a >= 4 or c >= 6)
    found, together = search(["a>=1", "b>=1", "c>=1"], cell)
    assert [bound.status for bound in found.values()] == ["holds", "holds", "false"]
    assert (found["c"].failing.version, found["c"].failing.together_with) == ("5", {"a": "1"})
    assert together == [{"a": 1, "b": 1, "c": 6}]


def test_floors_that_no_installer_would_combine_are_not_false():
    cell = Cell("3.9", {"a": 9, "b": 9}, lambda a, b: True, lambda a, b: a > 1 or b >= 5)
    found, together = search(["a>=1", "b>=1"], cell)
    assert summary(found["b"]) == ("holds", "1", None)
    assert together == [{"a": 1, "b": 5}]


def test_a_package_is_not_blamed_for_the_old_release_that_it_drags_in():
    cell = Cell("3.9", {"b": 9, "a": 9}, lambda a, b: b >= 5)
    plain = cell.resolve
    cell.resolve = lambda fixed: plain({**fixed, "b": "2"} if fixed.get("a") == "1" else fixed)
    found, _ = search(["b>=1", "a>=1"], cell)
    assert summary(found["b"]) == ("false", "5", "b>=5")
    assert summary(found["a"]) == ("unproven", "2", None)
    assert "it needs b 2" in found["a"].passed_over["1"]


@pytest.mark.parametrize(("obstacle", "status"), [(YANKED, "holds"), ("no wheel", "unproven")])
def test_a_floor_that_is_passed_over(obstacle, status):
    found, _ = search(["a>=1"], Cell("3.9", {"a": 9}, lambda a: a > 1), obstacles={1: obstacle})
    assert summary(found["a"]) == (status, "2", None)
    assert found["a"].passed_over == {"1": obstacle}


def test_a_bound_that_one_python_raises_is_tried_again_on_the_others():
    old = Cell("3.9", {"a": 9}, lambda a: a != 5)
    new = Cell("3.12", {"a": 9}, lambda a: a >= 5)
    found, together = search(["a>=1"], old, new)
    assert summary(found["a"]) == ("false", "6", "a>=6")
    assert together == [{"a": 6}, {"a": 6}]


def test_a_bound_that_would_shut_a_python_out_is_not_corrected():
    old = Cell("3.8", {"a": 3}, lambda a: True)
    new = Cell("3.12", {"a": 9}, lambda a: a >= 5)
    found, together = search(["a>=1"], old, new)
    assert summary(found["a"]) == ("false", "5", None)
    assert "Python 3.8) cannot install 5 or later, and passes with 1" in found["a"].message
    assert together == [{"a": 1}, {"a": 5}]


@pytest.mark.parametrize("seed", range(100))
def test_the_true_floors_are_found_whatever_cannot_be_installed(seed):
    chance = random.Random(seed)
    names = "abc"
    unbuildable = {name: set(chance.sample(range(1, 20), 4)) for name in names}
    firsts = [{name: chance.choice([1, chance.randint(1, 20)]) for name in names} for _ in "12"]

    def resolves(**pins):
        return all(pins[name] not in unbuildable[name] for name in names)

    def cell(python, first):
        def passes(**pins):
            return all(pins[name] >= first[name] for name in names)

        return Cell(python, dict.fromkeys(names, 20), passes, resolves)

    found, together = search(["a>=1", "b>=1", "c"], cell("3.9", firsts[0]), cell("3.12", firsts[1]))
    for name in names:
        usable = [number for number in range(1, 21) if number not in unbuildable[name]]
        lowest = min(number for number in usable if all(number >= one[name] for one in firsts))
        assert found[name].lowest_passing == str(lowest)
        assert [pins[name] for pins in together] == [lowest, lowest]
        assert (found[name].status == "false") == (name != "c" and lowest > usable[0])
