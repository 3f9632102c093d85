"""One run of one command, watched until it ends or breaks a limit."""

import os
import time

from msgspec.structs import replace

from compatmatrix.errors import CancelledError, NoVerdictError
from compatmatrix.execute.command_run.exit_code import result_of
from compatmatrix.execute.launch import Launch
from compatmatrix.execute.output import Echo, HeadAndTail, Output
from compatmatrix.execute.starters import starter_of
from compatmatrix.processes.memory import memory_by_process
from compatmatrix.processes.tree import POLL_SECONDS, Tree
from compatmatrix.results.record import Outcome, TestResult

# With these, a Python program that crashes or hangs has printed all that it could.
_DEFAULT_VARIABLES = {"PYTHONUNBUFFERED": "1", "PYTHONFAULTHANDLER": "1"}


class Attempt:
    def __init__(self, launch: Launch, log: HeadAndTail, deadline: float) -> None:
        self._launch = launch
        self._deadline = deadline
        self._cap = launch.memory_cap
        self._echo = Echo(log, launch.redact) if launch.job.foreground else None
        self._log = self._echo or log
        self._started = time.monotonic()
        self.peak_memory = 0

    def run(self, command_id: str, argv: list[str]) -> TestResult:
        """Return the result with its secrets masked, and before known bugs are applied."""
        launch = self._launch
        self._log.write(f"\n== {command_id}\n".encode())
        output = Output(self._log)
        start = starter_of(launch.job)
        try:
            tree = start(argv, launch.root, _variables(launch), output.feed)
        except OSError as error:
            raise NoVerdictError(f"{argv[0]} could not start: {error.strerror}") from None
        with tree:
            broken_limit = self._watch(tree)
        output.close()
        printed = launch.redact(output.whole())
        if broken_limit:
            outcome, reason = broken_limit
            result = TestResult(command_id, outcome, message=reason, output=printed)
        else:
            result = result_of(command_id, tree.process.returncode, printed)
        return replace(result, duration=round(time.monotonic() - self._started, 4))

    def _watch(self, tree: Tree) -> tuple[Outcome, str] | None:
        """Wait for the command. If it must be ended, return its outcome and the reason."""
        job = self._launch.job
        while not tree.ended_within(POLL_SECONDS) and not self._launch.cancel.is_set():
            if self._echo and self._echo.saw_prompt:  # Someone is in a debugger.
                continue
            memory = sum(memory_by_process(tree.members.current(), self._cap).values())
            self.peak_memory = max(self.peak_memory, memory)
            now = time.monotonic()
            if memory > self._cap:
                return "crashed", f"went over the memory cap of {self._cap / 2**20:,.0f} MiB"
            if now > self._deadline:
                return "timeout", f"the cell went over its timeout of {job.timeout:g} s"
            if now - self._started > job.test_timeout:
                return "timeout", f"went over the test-timeout of {job.test_timeout:g} s"
        if self._launch.cancel.is_set():
            raise CancelledError("interrupted")
        return None


def _variables(launch: Launch) -> dict[str, str]:
    """Return the cell's variables, without those by which the result cache watches pytest."""
    env = _DEFAULT_VARIABLES | launch.env
    env.pop("COMPATMATRIX_READS", None)
    # The folder of `compatmatrix.testing` would hide a whole compatmatrix that the cell installs.
    has_compatmatrix = "compatmatrix" in launch.environment.contents.files
    folders = ["" if has_compatmatrix else str(launch.shim), launch.job.env.get("PYTHONPATH")]
    env["PYTHONPATH"] = os.pathsep.join(filter(None, folders))
    return env
