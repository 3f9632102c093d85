"""What counts as good, as bad, and as neither."""

import pytest

from compatmatrix.diagnose.bisect.symptom import Symptom, symptom_of
from compatmatrix.diagnose.same_fault import same_error
from compatmatrix.results.record import CellResult, Failure, TestResult

ERROR = "ImportError: cannot import name 'escape' from 'jinja2' (/envs/one/jinja2/__init__.py)"


def ran(test_id, outcome="passed", error=""):
    failures = (Failure(error),) if error else ()
    return TestResult(
        test_id, outcome, message=error, failures=failures, collection="::" not in test_id
    )


def cell(status, *tests, message=""):
    return CellResult(id="c", matrix="m", axes={}, status=status, tests=tests, message=message)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        (ERROR, ERROR.replace("/one/", "/two/"), True),
        (ERROR, ERROR.replace("escape", "Markup"), False),
        (ERROR, ERROR.replace("ImportError", "TypeError"), False),
        ("Fail: IR version: 10, max: 9", "Fail: IR version: 11, max: 9", True),
        ("TypeError: It cannot not be made so.", "TypeError: It cannot be made so.", True),
        ("ImportError", "ImportError: no module named x", False),
        ("the process died of SIGSEGV", "the process died of SIGABRT", False),
    ],
)
def test_same_error(one, other, same):
    assert same_error(one, other) is same_error(other, one) is same


@pytest.mark.parametrize(
    ("result", "verdict"),
    [
        (cell("passed", ran("t.py::a"), ran("t.py::b", "stale")), "good"),
        (cell("failed", ran("t.py::a"), ran("t.py::b", "failed", ERROR)), "bad"),
        (cell("passed", ran("t.py::a"), ran("t.py::b", "known-bug", ERROR)), "bad"),
        (cell("failed", ran("t.py", "failed", ERROR)), "bad"),
        (cell("failed", ran("t.py::a"), ran("t.py::b", "failed", "OSError")), "different-error"),
        (cell("passed", ran("t.py::a"), ran("t.py::b", "known-bug", "OSError")), "different-error"),
        (cell("failed", message="over the cell's time limit"), "different-error"),
        (cell("passed", ran("t.py::a"), ran("t.py::b", "skipped")), "untestable"),
        (cell("passed", ran("t.py::a"), ran("t.py::b", "known-bug")), "untestable"),
        (cell("error", ran("t.py::a"), ran("t.py::b")), "untestable"),
        (cell("error"), "untestable"),
    ],
)
def test_verdicts(result, verdict):
    bad = cell("failed", ran("t.py::a", "failed", ERROR), ran("t.py::b", "failed", ERROR))
    assert symptom_of(bad).verdict(result, bad) == verdict


def test_a_new_failure_is_traced_before_a_known_one():
    bad = cell("failed", ran("t.py::a", "known-bug", "Old"), ran("t.py::b", "failed", ERROR))
    assert symptom_of(bad).tests == ("t.py::b",)


def test_a_file_that_loads_again_is_good_despite_what_fails_at_the_good_end():
    bad = cell("failed", ran("t.py", "failed", ERROR))
    good = cell("failed", ran("t.py::a"), ran("t.py::b", "failed", "OSError"))
    assert symptom_of(bad).against(good, bad).verdict(good, bad) == "good"
    still = cell("failed", ran("t.py::a"), ran("t.py::b", "failed", ERROR))
    assert symptom_of(bad).against(still, bad) is None


@pytest.mark.parametrize("target", ["tests/conftest.py", "<exit>", "tests"])
def test_what_is_not_a_test_runs_the_whole_suite(target):
    assert Symptom(("t.py::a", target)).select == ()
