"""pytest with the user's keyboard and screen, so that a debugger works."""

import dataclasses
import os
import signal
import time
from collections.abc import Sequence
from typing import IO

from compatmatrix.execute.launch import Launch
from compatmatrix.execute.output import Echo, HeadAndTail, Output
from compatmatrix.execute.pytest_run.attempt import Attempt, Inspect
from compatmatrix.execute.pytest_run.ending import Ending, PytestExit, read_ending
from compatmatrix.processes.tree import Tree

_TWICE_SECONDS = 2


def asks_for_debugger(pytest_args: Sequence[str]) -> bool:
    return "--pdb" in pytest_args or "--trace" in pytest_args


class ForegroundAttempt(Attempt):
    """Its output still passes through here, because known bugs and crashes are read from it."""

    def __init__(self, launch: Launch, number: int, log: HeadAndTail, deadline: float) -> None:
        super().__init__(launch, number, log, deadline)
        self._echo = Echo(log, launch.redact)
        self.output = Output(self._echo)
        self._interrupted_at = -float("inf")

    def _watch(self, tree: Tree, events: IO[bytes], inspect: Inspect) -> bool:
        if not os.isatty(0):
            return super()._watch(tree, events, inspect)
        earlier = signal.signal(signal.SIGINT, self._interrupt)
        try:
            return super()._watch(tree, events, inspect)
        finally:
            signal.signal(signal.SIGINT, earlier)

    def _interrupt(self, *_: object) -> None:
        """Ctrl-C is for pytest or the debugger. A second one ends a test that does not listen."""
        if time.monotonic() - self._interrupted_at < _TWICE_SECONDS:
            self._launch.cancel.set()
        self._interrupted_at = time.monotonic()

    def _breaks_a_limit(self, usage: dict[int, int]) -> bool:
        is_debugging = self._echo.saw_prompt or self.session.opened_debugger
        if is_debugging or asks_for_debugger(self._launch.job.pytest_args):
            return False
        return super()._breaks_a_limit(usage)

    def _read_ending(self, code: int) -> Ending:
        session = self.session
        if code == PytestExit.INTERRUPTED and session.goodbye and session.open:
            # The user left the debugger or pressed Ctrl-C: no crash, and no reason to start again.
            failed = [step for step in session.open.values() if step.failures]
            for step in failed:
                session.close(step)
            if failed:
                return Ending(trouble=("failed", "stopped in the debugger"))
            return Ending(trouble=("cancelled", "stopped"))
        ending = read_ending(session, code, self.output.whole())
        if session.opened_debugger and ending.red_tests_explain_it:
            # Under --pdb a known bug stays a failure for pytest, so that the debugger opens.
            return dataclasses.replace(ending, complaint=None)
        return ending
