"""A reworded error is the same fault, and another error is not."""

import pytest

from compatmatrix.diagnose.bisect.symptom import symptom_of
from compatmatrix.diagnose.same_fault import same_error, same_fault
from compatmatrix.results.record import CellResult, Failure, TestResult

SETTING = "ValueError: no setting 'x'"


def failed(*errors, statement=""):
    failures = tuple(Failure(error, details=f">       {statement}\nE   ...") for error in errors)
    return TestResult("t.py::a", "failed", message=errors[0], failures=failures)


def cell(test):
    return CellResult(id="c", matrix="m", axes={}, status=test.outcome, tests=(test,))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (SETTING, f"{SETTING}. It was removed; use 'y'."),
        (SETTING, f"{SETTING}.\nIt was removed; use 'y'."),
        (SETTING, f"{SETTING} (did you mean 'y'?)"),
        (SETTING, "ValueError: no setting\n'x'"),
        (SETTING, 'ValueError: No setting "x".'),
        (SETTING, "ValueError: lib: no such setting: 'x'"),
        (SETTING, "ValueError: unknown setting 'x'"),
        (SETTING, "ValueError: 'x' is no longer a setting"),
        (SETTING, "SettingError: no setting 'x'"),
        (f"{SETTING}. Use 'y'.", f"{SETTING}. See the manual on 'z'."),
        ("KeyError: \"no setting 'x'\"", "KeyError: \"no setting 'x'.\\nUse 'y'.\""),
        ("KeyError: 'x'", "KeyError: \"'x' was renamed\""),
        ("OSError: closed", "OSError: closed. Open it first."),
    ],
)
def test_a_reworded_error(one, other):
    assert same_fault(failed(one), failed(other))
    assert same_fault(failed(other), failed(one))


@pytest.mark.parametrize(
    ("one", "other"),
    [
        (SETTING, "ValueError: no setting 'y'"),
        (SETTING, "ValueError: no setting 'y'. It was removed; use 'x'."),
        (SETTING, "ValueError: 'x' must be positive"),
        (SETTING, "TypeError: no setting 'x'"),
        (SETTING, "ValueError"),
        ("E: No module named 'a'", "E: No module named 'a.b'"),
        ("E: 'Foo' object is not callable", "E: 'Foo' object is not subscriptable"),
        ("E: cannot convert int to str", "E: cannot convert str to int"),
        ("E: It failed. Cos is unknown", "E: It failed. Out of memory"),
        ("E: bad", "E: bad luck"),
        (f"E: {'long ' * 80}old", f"E: {'long ' * 80}big"),
    ],
)
def test_another_error(one, other):
    assert not same_error(one, other)
    assert not same_error(other, one)


def test_assertions_are_told_apart_by_their_statements():
    size = failed("AssertionError: assert 4 == 3", statement="assert size() == 3")
    worse = failed("AssertionError: assert None == 3", statement="assert size() == 3")
    status = failed("AssertionError: assert 500 == 200", statement="assert status() == 200")
    assert same_fault(size, worse)
    assert not same_fault(size, status)


def test_a_failure_that_a_test_has_at_both_ends_is_not_traced():
    good = cell(failed("OSError: always"))
    bad = cell(failed("OSError: always", SETTING))
    symptom = symptom_of(bad).against(good, bad)
    assert symptom.verdict(good, bad) == "good"
    assert symptom.verdict(cell(failed(SETTING)), bad) == "bad"
    assert symptom.verdict(cell(failed("OSError: always", "E: new")), bad) == "different-error"
