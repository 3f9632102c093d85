"""What the end of a command means, from its exit code and its output. Pure."""

import itertools
import re
import signal

from compatmatrix.results.record import Failure, TestResult

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_RAISED = re.compile(r"(?:E +)?(?:\w+\.)*(\w*(?:Error|Exception)(?:: .*)?)")
_COMPLAINT = re.compile(r"\S+:\d+:.* \S|(error|fatal)\b\S*: ", re.IGNORECASE)
# ruff and others give the place of a complaint on the next line.
_POINTER = re.compile(r" *--> \S+:\d+")
_NOTE = re.compile(r": note: |: \w+Warning: ")
_LONGEST_LINE = 1000


def result_of(command_id: str, code: int, output: str) -> TestResult:
    """Return the result of a command that ended by itself, before known bugs are applied."""
    if code == 0:
        return TestResult(command_id, "passed")
    if code < 0:
        return TestResult(command_id, "crashed", message=death_by(-code), output=output)
    error = f"exited with code {code}"
    if line := telling_line(output):
        error += f": {line}"
    failure = Failure(error, needs_output=True)
    return TestResult(command_id, "failed", message=error, failures=(failure,), output=output)


def death_by(number: int) -> str:
    if number in set(signal.Signals):
        return f"the process died of {signal.Signals(number).name}"
    return f"the process died of signal {number}"


def telling_line(output: str) -> str:
    """Return the line that most likely says why a command failed.

    That is the last exception, or else a checker's first complaint, or else the last line. Triage
    and `bisect` tell one fault from another by it.
    """
    lines = [line.rstrip()[:_LONGEST_LINE] for line in _COLOUR.sub("", output).splitlines()]
    lines = [line for line in lines if line]
    for line in reversed(lines):
        if raised := _RAISED.fullmatch(line):
            return raised[1]
    for line, below in itertools.pairwise([*lines, ""]):
        if _POINTER.match(below) or (_COMPLAINT.match(line) and not _NOTE.search(line)):
            return line
    return lines[-1].strip() if lines else ""
