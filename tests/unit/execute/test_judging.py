"""Known bugs, the status of a cell, and the status of a run."""

import pytest
from msgspec.structs import replace

from compatmatrix.config.models import Bug
from compatmatrix.results.record import CellResult, Failure, TestResult
from compatmatrix.results.verdicts import Judge, run_status, strictly

CELL = CellResult(id="m", matrix="m", axes={}, packages={"numpy": "2.0"}, status="error")
TEST = "a.py::test_it"
KNOWN = Failure("KeyError: known", stage="convert")


def judge(cell=CELL, **bug_fields):
    return Judge(cell, {"bug": Bug(error="KeyError: known", **bug_fields)}, aliases={})


def failed(*failures):
    return TestResult(TEST, "failed", failures=failures)


def results(*outcomes):
    return [TestResult(f"test_{number}", outcome) for number, outcome in enumerate(outcomes)]


@pytest.mark.parametrize(
    ("bug_fields", "outcome"),
    [
        ({}, "known-bug"),
        ({"when": ("numpy>=2",), "tests": ("a.py",), "stage": "convert"}, "known-bug"),
        ({"when": ("numpy<2",)}, "failed"),
        ({"tests": ("b.py",)}, "failed"),
        ({"stage": "load"}, "failed"),
        ({"stage": "install"}, "failed"),
        ({"action": "skip", "tests": ("a.py",)}, "failed"),
    ],
)
def test_a_bug_excuses_a_failure_only_if_all_of_it_fits(bug_fields, outcome):
    assert judge(**bug_fields).test(failed(KNOWN)).outcome == outcome


def test_a_second_failure_is_not_excused_and_becomes_the_message():
    result = judge().test(failed(KNOWN, Failure("OSError: new", stage="save")))
    assert (result.outcome, result.message, result.stage) == ("failed", "OSError: new", "save")


@pytest.mark.parametrize("outcome", ["crashed", "timeout"])
def test_no_pattern_excuses_a_death(outcome):
    assert judge().test(replace(failed(KNOWN), outcome=outcome)).outcome == outcome


def test_a_skip_is_a_known_bug_only_if_the_entry_caused_it():
    skipping = judge(action="skip", tests=("a.py",))
    by_entry = TestResult(TEST, "skipped", message="known bug bug: it aborts")
    assert skipping.test(by_entry).outcome == "known-bug"
    assert skipping.test(by_entry, audit=True).outcome == "skipped"
    assert skipping.test(replace(by_entry, message="no GPU")).outcome == "skipped"


def test_a_named_test_that_passes_is_stale_and_fails_only_a_strict_run():
    naming = judge(tests=(TEST,))
    cell = naming.tested([naming.test(TestResult(TEST, "passed"))], None)
    assert (cell.status, cell.stale) == ("passed", ("bug",))
    assert strictly(cell).status == "failed"


@pytest.mark.parametrize(("partial", "stale"), [(False, ("bug",)), (True, ())])
def test_a_bug_without_tests_is_stale_only_after_the_whole_suite(partial, stale):
    assert judge(replace(CELL, partial=partial)).tested(results("passed"), None).stale == stale


@pytest.mark.parametrize(
    ("outcomes", "trouble", "status"),
    [
        (["passed", "skipped", "known-bug"], None, "passed"),
        (["flaky"], None, "passed"),
        (["known-bug", "skipped"], None, "known-bug"),
        (["passed", "timeout", "not-run"], None, "failed"),
        (["passed", "not-run"], None, "error"),
        (["known-bug", "not-run"], None, "error"),
        (["skipped"], None, "error"),
        ([], None, "error"),
        (["passed"], ("error", "why"), "error"),
        (["known-bug"], ("failed", "why"), "failed"),
        (["failed"], ("error", "why"), "failed"),
        (["failed"], ("cancelled", "why"), "cancelled"),
    ],
)
def test_the_status_of_a_cell(outcomes, trouble, status):
    assert judge().tested(results(*outcomes), trouble).status == status


def test_a_fault_of_the_machine_is_neither_a_known_bug_nor_allowed():
    installing = judge(replace(CELL, allowed=True), stage="install")
    of_machine = installing.untested("error", "install", "KeyError: known")
    assert (of_machine.status, of_machine.allowed) == ("error", False)
    of_package = installing.untested("error", "install", "KeyError: known", of_package=True)
    assert of_package.status == "known-bug"


@pytest.mark.parametrize(
    ("statuses", "allowed", "expected"),
    [
        (["passed", "known-bug"], [], "passed"),
        (["passed", "conflict"], [], "failed"),
        (["failed", "error"], [], "failed"),
        (["passed", "error"], [], "error"),
        (["passed", "cancelled"], [], "error"),
        (["passed"], ["failed", "conflict", "error"], "passed"),
        (["passed"], ["cancelled"], "error"),
        ([], ["conflict"], "error"),
        ([], [], "error"),
    ],
)
def test_the_status_of_a_run(statuses, allowed, expected):
    cells = [replace(CELL, status=status) for status in statuses]
    cells += [replace(CELL, status=status, allowed=True) for status in allowed]
    assert run_status(cells) == expected
    assert run_status(cells, interrupted=True) == "cancelled"
