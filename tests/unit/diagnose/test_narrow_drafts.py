"""A suggested entry excuses the failures that were seen, and no other."""

import random
import re

import pytest

from compatmatrix.diagnose.suggest import suggest
from compatmatrix.results.record import CellResult, Failure, Run, TestResult
from compatmatrix.results.verdicts import Judge

PASSED = TestResult("t.py::test_a", "passed")


def failed(*errors, test_id="t.py::test_a"):
    return TestResult(test_id, "failed", message=errors[0], failures=tuple(map(Failure, errors)))


def cell(lib, *tests, **more):
    status = "passed" if all(test.outcome == "passed" for test in tests) else "failed"
    fields = {"id": f"lib{lib}", "status": status, "python": "3.11.7"} | more
    return CellResult(matrix="m", axes={}, packages={"lib": lib}, tests=tests, **fields)


def entries(*cells, earlier=()):
    suggestions, leftovers = suggest(Run(run="r", cells=cells), earlier)
    assert not leftovers
    return {suggestion.id: suggestion.bug for suggestion in suggestions}


def excuses(bugs, test, lib="2"):
    return Judge(cell(lib, test), bugs, {}).test(test).outcome == "known-bug"


@pytest.mark.parametrize(
    ("seen", "other"),
    [
        ("assert 4 == 3", "assert 500 == 200"),
        ("assert 4 == 3", "assert 4 == 30"),
        ("assert 4 == 3", "assert 4 == 3.5"),
        ("4 != 3", "14 != 3"),
        ("assert 'layer_1' == 'x'", "assert 'layer_2' == 'x'"),
        ("assert 'a1b2c3d4e5' == 'x'", "assert 'f1b2c3d4e5' == 'x'"),
        ("assert 1000000001 == 1", "assert 1000000002 == 1"),
        ("assert False\n +  where False = ready()", "assert False\n +  where False = done()"),
        ("wrong size\nassert 4 == 3", "wrong size\nassert 0 == 3"),
    ],
)
def test_an_assertion_is_excused_only_with_its_values_and_in_its_test(seen, other):
    error = f"AssertionError: {seen}"
    bugs = entries(cell("2", failed(error)))
    assert excuses(bugs, failed(error))
    assert not excuses(bugs, failed(f"AssertionError: {other}"))
    assert not excuses(bugs, failed(error, test_id="u.py::test_a"))


def test_the_diff_below_an_assertion_may_change_with_pytest():
    error = "AssertionError: assert [1] == [2]\n  \n  "
    bugs = entries(cell("2", failed(error + "Use -v to get more diff")))
    assert excuses(bugs, failed(error + "Full diff:"))


def test_values_of_two_cells_or_cases_are_listed_and_not_widened():
    error = "AssertionError: assert {} == 3".format
    cases = [failed(error(n), test_id=f"t.py::test_b[{n}]") for n in (6, 7)]
    bugs = entries(cell("2", failed(error(4)), *cases), cell("3", failed(error(5)), *cases))
    assert {(*bug.tests, bug.error) for bug in bugs.values()} == {
        ("t.py::test_a", "(?m)^AssertionError: assert (?:4|5) == 3$"),
        ("t.py::test_b", "(?m)^AssertionError: assert (?:6|7) == 3$"),
    }


def test_only_a_number_that_was_seen_to_change_is_a_wildcard():
    error = "OSError: job {} ended with {}".format
    now = cell("2", failed(error(71, 1)))
    assert not excuses(entries(now), failed(error(99, 1)))
    in_two_cells = entries(now, cell("3", failed(error(72, 1))))
    in_two_runs = entries(now, earlier=[cell("2", failed(error(72, 1)))])
    for bugs in (in_two_cells, in_two_runs):
        assert excuses(bugs, failed(error(99, 1)))
        assert not excuses(bugs, failed(error(71, 2)))


def test_an_assertion_before_an_edit_widens_nothing():
    before = failed("AssertionError: assert 5 == 3")
    now = failed("AssertionError: assert 4 == 3")
    assert not excuses(entries(cell("2", now), earlier=[cell("2", before)]), before)


@pytest.mark.parametrize("form", ["ValueError: {}".format, "KeyError: {!r}".format])
def test_the_wordings_of_one_fault_share_an_entry(form):
    endings = {"3": "", "4": ". It was removed; use 'y'.", "5": ".\nIt was removed; use 'y'."}
    cells = [cell(lib, failed(form(f"no setting 'x'{end}"))) for lib, end in endings.items()]
    bugs = entries(cell("2", PASSED), *cells)
    assert [bug.when for bug in bugs.values()] == [("lib>=3",)]
    assert all(excuses(bugs, one.tests[0], "3") for one in cells)
    assert not excuses(bugs, failed(form("no setting 'xy'")), "3")


def test_a_generic_first_line_is_not_all_that_two_errors_need():
    error = "RuntimeError: it failed\n{} is unknown".format
    bugs = entries(cell("2", failed(error("Cos"))), cell("3", failed(error("Sin"))))
    assert excuses(bugs, failed(error("Cos")))
    assert not excuses(bugs, failed(error("Tan")))


def test_each_failure_of_a_test_is_covered_and_no_further_one():
    seen = ("ValueError: item 1 is bad", "ValueError: item 2 is bad", "KeyError: 'k'")
    bugs = entries(cell("2", failed(*seen)), cell("3", failed(*seen)))
    assert excuses(bugs, failed(*seen))
    assert not excuses(bugs, failed(*seen, "ValueError: item 3 is bad"))


def test_an_earlier_pass_of_the_same_cell_bounds_the_range():
    now = cell("2", failed("E: x"), id="m")
    (bug,) = entries(now, earlier=[cell("2", PASSED, id="m"), cell("1", PASSED, id="m")]).values()
    assert bug.when == ("lib>=2",)


def test_an_earlier_pass_counts_only_while_it_is_the_last_word_on_its_versions():
    earlier = [cell("1", failed("E: x")), cell("1", PASSED)]
    (bug,) = entries(cell("2", failed("E: x")), earlier=earlier).values()
    assert bug.when == ()


def test_cases_that_a_partial_run_did_not_see_are_not_skipped():
    crashes = [TestResult(f"t.py::test_a[{n}]", "crashed", message="SIGABRT") for n in (1, 2)]
    (bug,) = entries(cell("2", *crashes, partial=True)).values()
    assert bug.tests == ("t.py::test_a[1]", "t.py::test_a[2]")


def test_any_errors_of_one_test_are_all_matched():
    rng = random.Random(5)
    pieces = [*"'\".:;|()\\ \n\r\t", "/a/b/", "12", "3.5", "x_", "no", "word", " at 0x1f", "é"]
    for _ in range(1000):
        stem = rng.choice(["E: ", "AssertionError: "]) + "".join(rng.choices(pieces, k=5))
        errors = [stem + "".join(rng.choices(pieces, k=rng.randrange(4))) for _ in range(3)]
        bugs = entries(*(cell(str(n), failed(error)) for n, error in enumerate(errors)))
        for error in errors:
            assert any(re.search(bug.error, error) for bug in bugs.values()), errors
