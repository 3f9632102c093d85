"""What the end of a pytest process means."""

import signal

import pytest
from support.pytest_events import (
    began,
    collected,
    event,
    fails,
    goodbye,
    hello,
    outcomes,
    passes,
    report,
    session_of,
    started,
)

from compatmatrix.execute.pytest_run.ending import Ending, last_words, read_ending, without_keyboard

ONE_PASS = started() + collected("a") + passes("a")
TRACEBACK = 'Traceback (most recent call last):\n  File "x.py"\npluggy.PluginError: no such hook\n'


@pytest.mark.parametrize("code", [0, 5])
def test_an_orderly_end_holds_nothing_against_the_session(code):
    assert read_ending(session_of(ONE_PASS, goodbye(code)), code, "") == Ending(by_pytest=True)


@pytest.mark.parametrize(
    ("code", "by_failures", "status", "red_tests_explain_it"),
    [
        (1, True, "failed", True),
        (1, False, "failed", False),
        (2, False, "error", True),
        (3, False, "error", False),
        (4, False, "error", False),
        (42, True, "failed", False),
    ],
)
def test_any_other_exit_code_is_a_complaint(code, by_failures, status, red_tests_explain_it):
    session = session_of(ONE_PASS, goodbye(code, by_failures=by_failures))
    ending = read_ending(session, code, "ERROR: the reason\n1 passed")
    assert ending.complaint[0] == status
    assert ending.complaint[1].endswith("ERROR: the reason")
    assert ending.red_tests_explain_it is red_tests_explain_it


@pytest.mark.parametrize(
    ("farewell", "code", "reason"),
    [
        (b"", 0, "the process exited with code 0 before it had finished"),
        (b"", -signal.SIGSEGV, "the process died of SIGSEGV"),
        (b"", -200, "the process died of signal 200"),
        (goodbye(0), 0, "it ended pytest's session: Exit: enough"),
    ],
)
def test_an_unfinished_test_has_crashed_even_if_it_reported_a_pass(farewell, code, reason):
    stage = event("stage", stage="load")
    session = session_of(started(), collected("a"), began("a"), stage, report("passed"), farewell)
    assert not read_ending(session, code, "Exit: enough").by_pytest
    result = session.closed[0].result("", None)
    assert (result.outcome, result.stage, result.message) == ("crashed", "load", reason)


@pytest.mark.parametrize(
    ("lines", "code", "blamed"),
    [
        (b"", -signal.SIGSEGV, "<start-up>"),
        (hello(), 0, "<start-up>"),
        (started() + collected("a", "b") + passes("a"), 0, "<between tests>"),
        (ONE_PASS, 0, "<exit>"),
        (ONE_PASS + goodbye(0), -signal.SIGABRT, "<exit>"),
        (ONE_PASS + goodbye(0), 7, "<exit>"),
    ],
)
def test_a_death_outside_any_test_is_a_red_result(lines, code, blamed):
    session = session_of(lines)
    assert read_ending(session, code, "") == Ending()
    assert outcomes(session)[blamed] == "crashed"


def test_a_pytest_that_never_ran_gives_no_verdict():
    ending = read_ending(session_of(), 1, "python: No module named pytest")
    assert ending.trouble == ("error", "pytest could not start: python: No module named pytest")


def test_a_usage_error_gives_no_verdict_unless_a_conftest_failed():
    ending = read_ending(session_of(hello()), 4, "pytest: error: unrecognized arguments")
    assert ending.trouble == ("error", "pytest stopped: pytest: error: unrecognized arguments")

    conftest = event("conftest", id="conftest.py", failures=[{"error": "ImportError: x"}])
    session = session_of(hello(), conftest)
    assert read_ending(session, 4, "") == Ending(by_pytest=True)
    assert outcomes(session) == {"conftest.py": "failed"}


def test_a_plugin_that_raises_is_a_failure_with_its_error():
    session = session_of(hello())
    assert read_ending(session, 1, TRACEBACK) == Ending(by_pytest=True)
    result = session.closed[0].result("", None)
    assert (result.id, result.message) == ("<start-up>", "PluginError: no such hook")


def test_an_objection_is_kept_apart_from_the_failures():
    session = session_of(ONE_PASS, event("objection"), goodbye(1, by_failures=True))
    ending = read_ending(session, 1, "FAIL Required test coverage")
    assert ending.objection == ("failed", "pytest exited with code 1: FAIL Required test coverage")


def test_a_debugger_without_a_terminal_takes_back_only_its_own_result():
    session = session_of(fails("a", "BdbQuit"), fails("b"))
    status, message = without_keyboard(session, "web-py3.9")
    assert status == "error"
    assert "compatmatrix repro web-py3.9" in message
    assert outcomes(session) == {"a": "not-run", "b": "failed"}


@pytest.mark.parametrize(
    ("output", "words"),
    [
        ("", "it printed nothing"),
        ("first\n=== 2 passed ===\n\n", "2 passed"),
        ("ERROR: too few\nERROR a.py::test_it\n=== 1 error ===", "ERROR: too few"),
        ("!!! _pytest.outcomes.Exit: stop !!!\nno tests ran", "_pytest.outcomes.Exit: stop"),
    ],
)
def test_the_last_words_are_the_last_complaint(output, words):
    assert last_words(output) == words
