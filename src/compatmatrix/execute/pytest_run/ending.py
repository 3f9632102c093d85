"""What the end of a pytest process means, from its exit code, its events and its output."""

import enum
import re
from dataclasses import dataclass

from compatmatrix.execute.command_run.exit_code import death_by
from compatmatrix.execute.pytest_run.session import Session
from compatmatrix.results.record import Failure, Status

Trouble = tuple[Status, str]
"""What went wrong that no test can be blamed for, with the status that it gives the cell."""

DEBUGGER_WITHOUT_TERMINAL = "it opened a debugger, which needs a terminal"

_RAISED = re.compile(r"^(?:[\w.]+\.)?(\w*(?:Error|Exception)\b.*)", re.MULTILINE)
_COMPLAINT = re.compile(
    r"^(ERROR|FAIL\b|Exit|[\w.]*Error\b|.*: error: |.*\bunused\b|.*warnings exceeded)"
)
_TEST_SUMMARY = re.compile(r"^(FAILED|ERROR|SUBFAILED\S*) \S")


class PytestExit(enum.IntEnum):
    OK = 0
    FAILED = 1
    INTERRUPTED = 2
    INTERNAL_ERROR = 3
    USAGE_ERROR = 4
    NO_TESTS = 5


@dataclass(frozen=True)
class Ending:
    by_pytest: bool = False
    """pytest ended the session itself. Otherwise the process died, or we ended it."""
    trouble: Trouble | None = None
    """No other process may follow this one."""
    complaint: Trouble | None = None
    """pytest's exit code says that the session did not pass."""
    red_tests_explain_it: bool = False
    """The complaint says nothing more if a test was red."""
    objection: Trouble | None = None
    """Coverage was too low. A later process that adds to it has the last word."""


def read_ending(session: Session, code: int, output: str) -> Ending:
    """Return how the process ended, and give each step that is still open its outcome."""
    in_order = session.goodbye is not None and session.goodbye.exit_code in (code, None)
    if in_order and code >= 0:
        return _after_goodbye(session, code, output)
    if session.open:
        for step in list(session.open.values()):
            session.cut_short(step, "crashed", _death(code))
        return Ending()
    if session.hello is None and code >= 0:
        return Ending(trouble=("error", f"pytest could not start: {last_words(output)}"))
    if session.goodbye is None and code == PytestExit.USAGE_ERROR:
        if session.closed and session.started is None:  # A conftest.py could not be imported.
            return Ending(by_pytest=True)
        return Ending(trouble=("error", f"pytest stopped: {last_words(output)}"))
    if session.goodbye is not None and code == PytestExit.OK:  # A plugin forgave the session.
        return Ending(by_pytest=True)
    _, _, traceback = output.rpartition("Traceback (most recent call last):")
    if code == PytestExit.FAILED and traceback != output and (raised := _RAISED.findall(traceback)):
        # A plugin failed to load or to finish, which is a version break like any other.
        session.fail(session.outside_tests(), [Failure(raised[-1], details=output)])
        return Ending(by_pytest=True)
    session.cut_short(session.outside_tests(), "crashed", _death(code))
    return Ending()


def _after_goodbye(session: Session, code: int, output: str) -> Ending:
    words = last_words(output)
    if session.open:  # By pytest.exit() or a KeyboardInterrupt.
        for step in list(session.open.values()):
            session.cut_short(step, "crashed", f"it ended pytest's session: {words}")
        return Ending()
    objection: Trouble | None = None
    if session.has_objection:
        objection = "failed", f"pytest exited with code 1: {words}"
    complaint, is_explained = _complaint(session, code, words)
    return Ending(True, None, complaint, is_explained, objection)


def _complaint(session: Session, code: int, words: str) -> tuple[Trouble | None, bool]:
    """Return what the exit code holds against the session, and whether a red test explains it."""
    if code in (PytestExit.OK, PytestExit.NO_TESTS):
        return None, False
    if code == PytestExit.INTERNAL_ERROR and session.has_internal_error:
        return None, False
    if code == PytestExit.USAGE_ERROR and session.closed and "found no collectors" in words:
        return None, False  # A test was named by its id, and its file could not be imported.
    if code in (PytestExit.INTERNAL_ERROR, PytestExit.USAGE_ERROR):
        return ("error", f"pytest stopped: {words}"), False
    message = f"pytest exited with code {code}: {words}"
    if code == PytestExit.INTERRUPTED:  # As by `-x` under xdist.
        return ("error", message), True
    assert session.goodbye is not None
    by_failures = code == PytestExit.FAILED and session.goodbye.failures_set_the_exit_code
    return ("failed", message), by_failures


def without_keyboard(session: Session, cell_id: str) -> Trouble | None:
    """Take back the result of a test that opened a debugger, and met the end of its input."""
    trouble: Trouble | None = None
    for step in session.closed:
        has_quit = any(failure.error.startswith("BdbQuit") for failure in step.failures)
        if has_quit or (step.opened_debugger and step.cut_short == "crashed"):
            step.failures.clear()
            step.end("not-run", DEBUGGER_WITHOUT_TERMINAL)
            advice = f"`compatmatrix repro {cell_id}` gives it one"
            trouble = "error", f"{step.id}: {DEBUGGER_WITHOUT_TERMINAL}; {advice}"
    return trouble


def last_words(output: str) -> str:
    """Return the line of the output that most likely says why pytest stopped."""
    lines = [line.strip(" =!\r") for line in output.splitlines()]
    lines = [line for line in lines if line and not _TEST_SUMMARY.match(line)]
    complaints = [
        line for line in lines if _COMPLAINT.match(line.removeprefix("_pytest.outcomes."))
    ]
    return (complaints or lines or ["it printed nothing"])[-1][:1000]


def _death(code: int) -> str:
    if code >= 0:
        return f"the process exited with code {code} before it had finished"
    return death_by(-code)
