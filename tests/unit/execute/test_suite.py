"""From a cell's pytest processes, played from a script, to its result."""

import signal
from types import SimpleNamespace

import pytest
from msgspec.structs import replace
from support.pytest_events import (
    began,
    collected,
    event,
    fails,
    goodbye,
    hello,
    passes,
    session_of,
    started,
)

from compatmatrix.config.load import load_config
from compatmatrix.config.models import Bug
from compatmatrix.execute.job import make_job
from compatmatrix.execute.output import HeadAndTail
from compatmatrix.execute.pytest_run import suite
from compatmatrix.execute.pytest_run.ending import Ending, read_ending
from compatmatrix.locking.lockfile import Lock
from compatmatrix.plan.planner import Host, Planner
from compatmatrix.redaction import Redactor

SEGFAULT = -signal.SIGSEGV


def orderly(*lines, code=0):
    """Return a process that says goodbye, as its events and its exit code."""
    return b"".join([started(), *lines, goodbye(code, by_failures=code == 1)]), code


def dies(*lines):
    return b"".join([started(), *lines]), SEGFAULT


def outcomes(result):
    return {test.id: test.outcome for test in result.tests}


@pytest.fixture
def tasks():
    """What each process was told to run."""
    return []


@pytest.fixture
def play(tmp_path, monkeypatch, tasks):
    """`play(*processes, **job_fields)` returns the result of a cell that starts just those."""
    (tmp_path / "compatmatrix.toml").write_text('[matrix.m]\ntests = ["."]\n')
    config = load_config(tmp_path / "compatmatrix.toml")
    cell = Planner(config, "m", Host("3.11", "linux"), ask=None).cell({})
    job = make_job(config, cell, Lock(python="3.11", platform="linux-x86_64"))
    script = []

    class ScriptedAttempt:
        peak_memory = 0

        def __init__(self, *_):
            lines, self._code = script.pop(0)
            self.session = session_of(lines)

        def run(self, task, inspect, warm):
            tasks.append(task)
            if reason := inspect(self.session):
                return Ending(trouble=("error", reason))
            return read_ending(self.session, self._code, "")

        def output_of(self, step):
            return ""

    def play(*processes, **job_fields):
        script.extend(processes)
        launch = SimpleNamespace(
            job=replace(job, **job_fields),
            folder=tmp_path,
            cache=SimpleNamespace(path=tmp_path),
            redact=Redactor({}),
            recipe=SimpleNamespace(wheels=[]),
            under_test=SimpleNamespace(tests_are_in_the_project=False),
        )
        result = suite.Suite(launch, HeadAndTail(1000), lambda doing: None).run()
        assert not script, "a process of the script was never started"
        return result

    monkeypatch.setattr(suite, "Attempt", ScriptedAttempt)
    return play


def test_a_pass_takes_one_process_even_with_retries(play):
    assert play(orderly(collected("a"), passes("a")), retries=2).status == "passed"


def test_a_test_that_never_reports_leaves_the_cell_without_a_verdict(play):
    result = play(orderly(collected("a", "b"), passes("a")))
    assert result.status == "error"
    assert outcomes(result) == {"a": "passed", "b": "not-run"}


def test_an_exit_code_that_no_red_test_explains_fails_the_cell(play):
    result = play(orderly(collected("a"), passes("a"), code=1))
    assert result.status == "failed"
    assert "exited with code 1" in result.message


def test_an_exit_code_that_a_red_test_explains_adds_nothing(play):
    result = play(orderly(collected("a"), fails("a"), code=1))
    assert (result.status, result.message) == ("failed", "1 failed")


def test_the_tests_after_a_crash_run_in_a_new_process(play, tasks):
    result = play(
        dies(collected("a", "b", "c"), passes("a"), began("b")),
        orderly(collected("c"), passes("c")),
    )
    assert outcomes(result) == {"a": "passed", "b": "crashed", "c": "passed"}
    assert (tasks[1].earlier, tasks[1].only) == (("a", "b", "c"), ("c",))


def test_a_file_that_crashes_on_import_is_left_out_of_the_next_process(play, tasks):
    result = play(
        dies(event("collect", id="bad.py", piece="1")), orderly(collected("a"), passes("a"))
    )
    assert outcomes(result) == {"bad.py": "crashed", "a": "passed"}
    assert tasks[1].ignore == ("bad.py",)


def test_a_process_that_got_nowhere_is_not_started_again(play):
    result = play(dies(collected("a")))
    assert outcomes(result) == {"a": "not-run", "<between tests>": "crashed"}
    assert result.status == "failed"


def test_only_red_tests_are_retried_and_a_pass_makes_them_flaky(play, tasks):
    result = play(
        orderly(collected("a", "b", "c"), passes("a"), fails("b"), fails("c")),
        orderly(collected("b", "c"), passes("b"), fails("c")),
        orderly(collected("c"), fails("c")),
        retries=2,
    )
    assert [task.only for task in tasks] == [None, ("b", "c"), ("c",)]
    assert outcomes(result) == {"a": "passed", "b": "flaky", "c": "failed"}


@pytest.mark.parametrize(
    ("retry", "status"),
    [
        (dies(collected("a"), passes("a")), "failed"),
        (orderly(collected("a"), passes("a"), code=3), "error"),
        (orderly(collected("a"), passes("a"), code=7), "failed"),
    ],
)
def test_a_retry_that_ends_badly_after_its_pass_keeps_the_cell_red(play, retry, status):
    assert play(orderly(collected("a"), fails("a")), retry, retries=1).status == status


@pytest.mark.parametrize(("last", "status"), [(passes("b"), "passed"), (b"", "error")])
def test_a_session_that_a_flaky_test_cut_short_is_run_whole_again(play, tasks, last, status):
    result = play(
        orderly(collected("a", "b"), fails("a"), code=1),
        orderly(collected("a"), passes("a")),
        orderly(collected("a", "b"), passes("a"), last),
        retries=1,
    )
    assert (tasks[2].only, tasks[2].ignore_maxfail) == (None, True)
    assert outcomes(result)["a"] == "flaky"
    assert result.status == status


def test_a_known_bug_excuses_its_error_but_not_a_crash_at_exit(play):
    bugs = {"wrong": Bug(error="ValueError: wrong")}
    assert play(orderly(collected("a"), fails("a")), bugs=bugs).status == "known-bug"
    assert play(dies(collected("a"), fails("a")), bugs=bugs).status == "failed"


def test_an_id_that_the_user_typed_must_match_a_test(play):
    process = orderly(collected("a", unmatched=["typo", "recorded"]), passes("a"))
    result = play(process, select=("a", "typo", "recorded"), required=("a", "typo"))
    assert (result.status, result.message) == ("error", "no test matches typo")


@pytest.mark.parametrize(
    ("greeting", "message"),
    [
        (hello(python="3.1.1"), "the tests started on Python 3.1.1, not 3.11"),
        (hello(numpy="2.0"), "does not match its lock: numpy is 2.0, not absent"),
    ],
)
def test_passes_in_the_wrong_environment_do_not_count(play, greeting, message):
    result = play((greeting + collected("a") + passes("a") + goodbye(0), 0))
    assert result.status == "error"
    assert result.message.endswith(message)
