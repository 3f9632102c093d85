"""The tests of a cell with `preload`. What is red after a warm start is run again plainly."""

import time

from msgspec.structs import replace

from compatmatrix.execute.job import Progress
from compatmatrix.execute.launch import Launch
from compatmatrix.execute.output import HeadAndTail
from compatmatrix.execute.pytest_run.events import Task
from compatmatrix.execute.pytest_run.suite import Suite
from compatmatrix.execute.pytest_run.tally import Tally
from compatmatrix.execute.warm.confirming import (
    PlainStartNeededError,
    fault_of,
    not_preloaded,
    to_confirm,
)
from compatmatrix.execute.warm.starts import WarmStarts
from compatmatrix.results.record import TestResult


class WarmSuite(Suite):
    def __init__(self, launch: Launch, log: HeadAndTail, progress: Progress) -> None:
        super().__init__(launch, log, progress)
        self._starts = WarmStarts(launch)
        self._warm = self._starts

    def _before_restart(self, task: Task, tally: Tally) -> None:
        # Now, or a fork that makes every test hang would be waited for in each of them.
        self._confirm([test for test in tally.red() if test.outcome != "failed"], task, tally)

    def _before_verdict(self, task: Task, tally: Tally) -> None:
        self._confirm(tally.red(), task, tally)
        trouble = self._trouble or tally.complaint or tally.objection
        if self._starts.has_forked and trouble and trouble[0] != "cancelled":
            self._log.write(f"\nAfter a warm start: {trouble[1]}\n".encode(errors="replace"))
            raise PlainStartNeededError(red=tally.red())
        self._cell = replace(self._cell, warm=self._starts.has_forked)
        if self._starts.refusal:
            self._warn(self._launch.redact(not_preloaded(self._starts.refusal)))

    def _confirm(self, red: list[TestResult], task: Task, tally: Tally) -> None:
        """Run tests that were red after a warm start again, plainly. They must end the same way."""
        if self._warm is None or not self._starts.has_forked or self._trouble:
            return
        cell_id = self._cell.id
        tests = to_confirm(cell_id, red, self._starts.confirmed)
        if not tests:
            return
        if any(test.collection for test in tests.values()):  # Those cannot be run alone.
            raise PlainStartNeededError(red=tally.red())
        only = tuple(test.id for test in tests.values())
        again = self._plainly(replace(self._task_for(only, task, tally), keep_junit=True))
        if self._trouble and self._trouble[0] == "cancelled":
            return
        if not tests.keys() <= {fault_of(cell_id, test) for test in again.red()}:
            raise PlainStartNeededError(red=tally.red())
        self._starts.confirmed.update(tests)

    def _plainly(self, task: Task) -> Tally:
        """Run a task with plain starts, in time that the cell's timeout does not count."""
        self._log.write(b"\nConfirming what was red, with a plain start.\n")
        time_left = self._deadline - time.monotonic()
        self._warm = None
        self._deadline = time.monotonic() + self._job.timeout
        tally = self._to_the_end(task)
        self._warm = self._starts
        self._deadline = time.monotonic() + time_left
        return tally
