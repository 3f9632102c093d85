"""Which differences between the two sides are regressions."""

import pytest

from compatmatrix.downstream.comparison import compare
from compatmatrix.errors import NoVerdictError
from compatmatrix.results.record import CellResult, Failure, TestResult

A = "tests/test_a.py::test_a"
B = "tests/test_b.py::test_b"
BOTH_PASS = {A: "passed", B: "passed"}


def cell(outcomes, status="passed", message="", duration=600):
    """Each outcome may be followed by ": MESSAGE". An id without "::" stands for a whole file."""
    tests = []
    for test_id, written in outcomes.items():
        outcome, _, text = written.partition(": ")
        failures = (Failure(text),) if outcome == "failed" else ()
        is_file = "::" not in test_id
        tests.append(
            TestResult(test_id, outcome, message=text, failures=failures, collection=is_file)
        )
    return CellResult(
        id="d",
        matrix="d",
        axes={},
        status=status,
        message=message,
        tests=tuple(tests),
        duration=duration,
    )


def compared(release, tree):
    """Each side gives the listed runs in turn, and all of them must be asked for."""
    sides = [
        [run if isinstance(run, CellResult) else cell(run) for run in runs]
        for runs in (release, tree)
    ]
    comparison = compare(sides[0].pop(0), lambda: sides[0].pop(0), lambda: sides[1].pop(0))
    assert sides == [[], []]
    return comparison


def test_sides_that_agree_run_once():
    same = {A: "passed", B: "failed: old", "tests/test_c.py": "failed: ImportError"}
    comparison = compared([same], [same])
    assert (comparison.regressions, comparison.flaky, comparison.gap) == ({}, [], "")
    assert (comparison.passed_with_release, comparison.failed_with_release) == (1, 2)


@pytest.mark.parametrize(
    ("tree", "expected"),
    [
        ({A: "passed", B: "failed: E"}, {B: "E"}),
        ({A: "passed", B: "crashed: E"}, {B: "E"}),
        ({A: "timeout: E", B: "not-run"}, {A: "E", B: "did not run: E"}),
        ({A: "passed", "tests/test_b.py": "failed: E"}, {B: "E"}),
        ({"tests/conftest.py": "failed: E"}, {A: "E", B: "E"}),
        ({"conftest.py": "failed: E"}, {A: "E", B: "E"}),
        ({"<start-up>": "failed: E"}, {A: "E", B: "E"}),
        (BOTH_PASS | {"<exit>": "crashed: E"}, {"<exit>": "E"}),
        (cell(BOTH_PASS, "failed", "E"), {"<exit>": "E"}),
        (cell(BOTH_PASS, "error", "E"), {"<exit>": "E"}),
        (BOTH_PASS | {"src/module.py": "failed: E"}, {"src/module.py": "E"}),
        (
            {A: "passed", "tests/test_b.py": "skipped: could not import 'b'"},
            {B: "skipped: could not import 'b'"},
        ),
        ({A: "skipped: no", B: "skipped: no"}, {A: "skipped: no", B: "skipped: no"}),
        (cell({}, "error", "no start"), {A: "did not run: no start", B: "did not run: no start"}),
    ],
)
def test_a_test_that_stops_passing_twice_is_a_regression(tree, expected):
    assert compared([BOTH_PASS] * 2, [tree] * 2).regressions == expected


@pytest.mark.parametrize("tree", [{A: "passed", B: "skipped: too new"}, {A: "passed"}])
def test_a_test_that_is_skipped_or_gone_is_only_reported(tree):
    comparison = compared([BOTH_PASS], [tree])
    assert (comparison.regressions, comparison.no_longer_run) == ({}, [B])


def test_a_session_that_fails_on_both_sides_is_no_regression():
    too_little_coverage = cell(BOTH_PASS, "failed", "pytest exited with code 1")
    assert compared([too_little_coverage], [too_little_coverage]).regressions == {}


def test_a_skipped_test_that_now_fails_is_a_regression():
    release = {A: "passed", B: "skipped: too old"}
    assert compared([release] * 2, [{A: "passed", B: "failed: E"}] * 2).regressions == {B: "E"}


def test_a_failure_in_a_file_that_did_not_import_before_is_none():
    release = {A: "passed", "tests/test_b.py": "failed: ImportError"}
    assert compared([release], [{A: "passed", B: "failed: E"}]).regressions == {}


def test_a_difference_that_does_not_recur_is_flaky():
    failing = {A: "passed", B: "failed: E"}
    for release, tree in [
        ([BOTH_PASS], [failing, BOTH_PASS]),
        ([BOTH_PASS, failing], [failing] * 2),
    ]:
        comparison = compared(release, tree)
        assert (comparison.regressions, comparison.flaky) == ({}, [B])


def test_a_quick_suite_must_differ_five_times_unless_an_import_fails():
    passing = cell(BOTH_PASS, duration=1)
    failing = cell({A: "passed", B: "failed: E"}, duration=1)
    assert compared([passing] * 5, [failing] * 5).regressions == {B: "E"}
    assert compared([passing] * 4 + [failing], [failing] * 5).flaky == [B]
    no_import = cell({A: "passed", "tests/test_b.py": "failed: E"}, duration=1)
    assert compared([passing] * 2, [no_import] * 2).regressions == {B: "E"}


def test_cases_whose_ids_differ_in_each_run_are_paired():
    def run(tag, last):
        return {f"{A}[{tag}-1]": "passed", f"{A}[{tag}-2]": last}

    agreeing = compared([run("a", "passed")], [run("b", "passed")])
    assert (agreeing.regressions, agreeing.no_longer_run) == ({}, [])
    release = [run("a", "passed"), run("d", "passed")]
    tree = [run("b", "failed: E"), run("c", "failed: E")]
    assert compared(release, tree).regressions == {f"{A}[a-2]": "E"}


def test_a_release_that_stops_passing_gives_no_verdict():
    with pytest.raises(NoVerdictError, match="no test passes with the release: ImportError"):
        nothing = {A: "skipped: no", "tests/test_b.py": "failed: ImportError"}
        compared([BOTH_PASS, nothing], [nothing] * 2)


def test_a_release_whose_run_was_cut_short_leaves_a_gap():
    short = cell({A: "passed", B: "not-run"}, "failed", "out of time")
    assert "out of time" in compared([short], [BOTH_PASS]).gap
    assert "out of time" in compared([BOTH_PASS, short], [{A: "passed", B: "failed: E"}] * 2).gap
