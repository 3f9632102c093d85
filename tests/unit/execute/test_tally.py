"""The results of several pytest processes, as one list."""

import pytest

from compatmatrix.execute.pytest_run.events import CollectedTest
from compatmatrix.execute.pytest_run.tally import Tally
from compatmatrix.results.record import TestResult


def collected(key, place=0):
    return CollectedTest(key, place, marks=(), guards=())


def tally_of_file(path, outcome):
    tally = Tally()
    tally.add(TestResult(path, outcome, collection=True))
    return tally


def test_a_collected_test_waits_until_it_has_a_result():
    tally = Tally()
    tally.expect([collected("b", place=1), collected("a", place=0)])
    tally.add(TestResult("b", "passed"))
    tally.expect([collected("a"), collected("b")])
    assert tally.collected == ("a", "b")
    assert tally.waiting() == ("a",)


@pytest.mark.parametrize("red", ["failed", "crashed", "timeout"])
def test_a_red_result_replaces_a_pass_and_is_never_replaced(red):
    tally = Tally()
    kept = [tally.add(TestResult("a", outcome)) for outcome in ("passed", red, "passed")]
    assert kept == [True, True, False]
    assert tally.red() == [TestResult("a", red)]


def test_a_crash_outside_the_tests_is_no_progress():
    assert tally_of_file("<start-up>", "crashed").reported() == 0
    assert tally_of_file("a.py", "crashed").reported() == 1


@pytest.mark.parametrize(
    ("conftest", "outcome", "unreached"),
    [
        ("unit/conftest.py", "known-bug", ("unit2", "slow/b.py")),
        ("conftest.py", "known-bug", ()),
        ("unit/conftest.py", "failed", ()),
    ],
)
def test_a_known_bug_in_a_conftest_speaks_only_for_its_folder(conftest, outcome, unreached):
    tally = tally_of_file(conftest, outcome)
    tally.note_unreached(["unit", "./unit/a.py", "unit2", "slow/b.py::test_it"])
    assert tally.waiting() == unreached


def test_a_test_in_a_file_that_did_not_load_is_not_missing():
    tally = tally_of_file("a.py", "failed")
    assert tally.missing(["a.py", "a.py::test_it", "b.py::test_it"]) == ["b.py::test_it"]
