"""From the lines that a pytest process writes to the outcome of each test."""

import pytest
from support.pytest_events import (
    began,
    collected,
    event,
    failure,
    finish,
    goodbye,
    hello,
    outcomes,
    passes,
    report,
    session_of,
)


@pytest.mark.parametrize(
    ("reports", "outcome"),
    [
        ([report("passed")], "passed"),
        ([report("skipped")], "skipped"),
        ([report("passed"), failure("OSError: in teardown")], "failed"),
        ([failure("AssertionError: in a subtest"), report("passed")], "failed"),
        ([report("skipped"), failure("OSError: in teardown")], "failed"),
        ([report("skipped"), report("passed")], "passed"),
        ([report("rerun"), report("passed")], "flaky"),
        ([report("rerun")], "not-run"),
        ([report("a word of some plugin")], "not-run"),
        ([], "not-run"),
    ],
)
def test_a_test_has_the_worst_outcome_of_its_reports(reports, outcome):
    assert outcomes(session_of(began("a"), *reports, finish())) == {"a": outcome}


def test_a_pass_counts_only_once_the_test_has_finished():
    session = session_of(began("a"), report("passed"))
    assert outcomes(session) == {}
    session.feed(finish())
    assert outcomes(session) == {"a": "passed"}


def test_the_lines_may_arrive_in_pieces_of_any_size():
    data = passes("a") + passes("b")
    for cut in range(len(data)):
        session = session_of(data[:cut])
        session.feed(data[cut:])
        assert outcomes(session) == {"a": "passed", "b": "passed"}


@pytest.mark.parametrize("line", [report("passed")[:-5] + b"\n", event("unheard-of"), b"[]\n"])
def test_an_unreadable_line_costs_only_its_own_test(line):
    session = session_of(began("a"), line, finish(), passes("b"))
    assert outcomes(session) == {"a": "not-run", "b": "passed"}


def test_each_report_goes_to_the_test_of_its_own_process():
    session = session_of(
        began("a", pid=101),
        began("b", pid=102),
        failure("KeyError: 1", pid=101),
        report("passed", pid=102),
        failure("KeyError: from a fork", pid=999),
        finish(pid=102),
        finish(pid=101),
    )
    assert outcomes(session) == {"a": "failed", "b": "passed"}


def test_the_goodbye_of_a_worker_does_not_end_the_session():
    session = session_of(hello(), hello(pid=101), goodbye(0, pid=101))
    assert session.goodbye is None
    session.feed(goodbye(1))
    assert session.goodbye.exit_code == 1


def test_a_file_has_a_result_only_if_it_did_not_load():
    session = session_of(
        event("collect", id="fine.py", piece="1") + finish(),
        event("collect", id="broken.py", piece="2") + failure("ImportError: x") + finish(),
        event("collect", id="skipped.py", piece="3") + report("skipped") + finish(),
    )
    assert outcomes(session) == {"broken.py": "failed", "skipped.py": "skipped"}


def test_a_result_keeps_every_failure_and_leads_with_the_first():
    session = session_of(
        began("a"), failure("KeyError: 1", stage="convert"), failure("OSError: 2"), finish()
    )
    result = session.closed[0].result("", None)
    assert (result.message, result.stage) == ("KeyError: 1", "convert")
    assert [one.error for one in result.failures] == ["KeyError: 1", "OSError: 2"]


@pytest.mark.parametrize(
    ("lines", "blamed"),
    [
        ([], "<start-up>"),
        ([collected("a", "b"), began("a")], "a"),
        ([collected("a", "b"), passes("a")], "<between tests>"),
        ([collected("a"), passes("a")], "<exit>"),
    ],
)
def test_the_first_internal_error_fails_what_was_running(lines, blamed):
    first = event("internal-error", failures=[{"error": "TypeError: the cause"}])
    second = event("internal-error", failures=[{"error": "AssertionError: its echo"}])
    session = session_of(hello(), *lines, first, second)
    failed = [(step.id, one.error) for step in session.closed for one in step.failures]
    assert failed == [(blamed, "TypeError: the cause")]
