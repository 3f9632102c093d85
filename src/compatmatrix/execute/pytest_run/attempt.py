"""One pytest process, watched until it ends or breaks a limit."""

import contextlib
import os
import signal
import time
from collections.abc import Callable
from typing import IO

import msgspec
import psutil

from compatmatrix.execute.launch import Launch
from compatmatrix.execute.output import HeadAndTail, Output
from compatmatrix.execute.pytest_run import captures
from compatmatrix.execute.pytest_run.ending import Ending, Trouble, read_ending, without_keyboard
from compatmatrix.execute.pytest_run.events import Orders, Task
from compatmatrix.execute.pytest_run.session import Session
from compatmatrix.execute.pytest_run.step import Step
from compatmatrix.execute.starters import starter_of
from compatmatrix.execute.warm.starts import WarmStarts
from compatmatrix.processes.memory import memory_by_process
from compatmatrix.processes.tree import POLL_SECONDS, Tree
from compatmatrix.results.record import Outcome
from compatmatrix.shared.protocol import ORDERS_VARIABLE

Inspect = Callable[[Session], str | None]
"""Called as events arrive. It may give a reason to stop."""

# Starting and stopping are not tests, so a very short test-timeout is not held against them.
_LEAST_PATIENCE = 20.0
_EXIT_PATIENCE = 60.0
# Asks a process for its stack. Tests use SIGUSR1 and SIGUSR2, but hardly a real-time signal.
_STACK_SIGNAL = int(getattr(signal, "SIGRTMAX", 0) or getattr(signal, "SIGUSR2", 0))


class Attempt:
    def __init__(self, launch: Launch, number: int, log: HeadAndTail, deadline: float) -> None:
        self._launch = launch
        self._deadline = deadline
        self._cap = launch.memory_cap
        self._folder = launch.temp / f"attempt-{number}"
        self._captures = self._folder / "captures"
        self._trouble: Trouble | None = None
        self.output = Output(log)
        self.session = Session()
        self.peak_memory = 0

    def run(self, task: Task, inspect: Inspect, warm: WarmStarts | None = None) -> Ending:
        self._captures.mkdir(parents=True)
        orders = self._orders(task)
        (self._folder / "orders").write_bytes(msgspec.json.encode(orders))
        env = self._launch.env | {ORDERS_VARIABLE: str(self._folder / "orders")}
        if task.use_checkout:
            env |= self._launch.checkout_variables()
        start = warm.start if warm else starter_of(self._launch.job)
        with (
            open(orders.events, "w+b", buffering=0) as events,
            start(self._command(task), self._launch.root, env, self.output.feed) as tree,
        ):
            has_ended = self._watch(tree, events, inspect)
        self.output.close()
        if not has_ended:
            return Ending(trouble=self._trouble)
        return self._read_ending(tree.process.returncode)

    def output_of(self, step: Step) -> str:
        """Return what a step printed, whether pytest captured it or not."""
        printed = self.output.piece(step.piece) if step.piece else self.output.whole()
        capture = self.session.started.capture if self.session.started else "fd"
        if capture == "tee-sys":
            return printed
        if step.cut_short:
            return captures.left_behind(self._captures, step.pid) + printed
        if capture == "fd" and step.piece:
            return step.captured
        return printed + step.captured

    def _orders(self, task: Task) -> Orders:
        launch = self._launch
        return Orders(
            **msgspec.structs.asdict(task),
            events=str(self._folder / "events"),
            mark=self.output.mark,
            captures=str(self._captures),
            cache=str(launch.temp / "pytest-cache"),
            stack_signal=_STACK_SIGNAL,
            under_test=launch.under_test.names,
            installed_first=launch.under_test.installed_first(task.use_checkout),
            checkouts=launch.under_test.checkouts,
            keyboard=launch.job.foreground,
            failures_may_be_retried=launch.job.retries > 0,
        )

    def _command(self, task: Task) -> list[str]:
        options = ["-p", "compatmatrix.testing._recorder", "--continue-on-collection-errors"]
        if not self._launch.job.foreground:
            options.append("--color=no")
        if task.append_coverage:
            options.append("--cov-append")
        return self._launch.pytest(*options)

    def _read_ending(self, code: int) -> Ending:
        ending = read_ending(self.session, code, self.output.whole())
        if trouble := without_keyboard(self.session, self._launch.job.cell.id):
            return Ending(trouble=trouble)
        return ending

    def _watch(self, tree: Tree, events: IO[bytes], inspect: Inspect) -> bool:
        """Return whether the process ended by itself, and so need not be killed."""
        session = self.session
        session.last_heard = time.monotonic()  # A warm start may have waited for its parent.
        while True:
            has_ended = tree.ended_within(POLL_SECONDS)
            usage = {} if has_ended else memory_by_process(tree.members.current(), self._cap)
            if tree.process.pid in usage:
                usage[tree.process.pid] += tree.unseen_memory
            # Looked at before the events are read, so that a step's last events are not missed.
            dead = [step for step in session.open.values() if not _is_alive(step.pid)]
            session.feed(events.read())
            if reason := inspect(session):
                self._trouble = "error", reason
                return False
            if session.needs_checkout:
                return False
            # An xdist worker died, and the session carries on without it.
            for step in dead:
                if session.open.get(step.pid) is step and _is_worker(step, session):
                    session.cut_short(step, "crashed", "the worker process died")
            if has_ended:
                return True
            if self._launch.cancel.is_set():
                self._trouble = "cancelled", "interrupted"
                return False
            captures.free_floods(self._captures)
            if self._breaks_a_limit(usage):
                return False

    def _breaks_a_limit(self, usage: dict[int, int]) -> bool:
        job = self._launch.job
        now = time.monotonic()
        steps = list(self.session.open.values())
        self.peak_memory = max(self.peak_memory, sum(usage.values()))
        patience = max(job.test_timeout, _LEAST_PATIENCE)
        if self.session.goodbye:
            patience = min(patience, _EXIT_PATIENCE)
        outcome: Outcome = "timeout"
        if sum(usage.values()) > self._cap:
            outcome = "crashed"
            reason = f"went over the memory cap of {self._cap / 2**20:,.0f} MiB"
            blamed = sorted(steps, key=lambda step: usage.get(step.pid, 0))[-1:]
        elif now > self._deadline:
            reason = f"the cell went over its timeout of {job.timeout:g} s"
            blamed = steps
            self._trouble = "failed", reason
        elif blamed := [step for step in steps if now - step.started > job.test_timeout]:
            reason = f"went over the test-timeout of {job.test_timeout:g} s"
        elif not steps and now - self.session.last_heard > patience:
            reason = f"hung for {patience:g} s outside any test"
        else:
            return False
        for step in blamed or [self.session.outside_tests()]:
            _ask_for_stack(step.pid)
            self.session.cut_short(step, outcome, reason)
        return True


def _is_worker(step: Step, session: Session) -> bool:
    return session.hello is not None and step.pid != session.hello.pid


def _is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _ask_for_stack(pid: int) -> None:
    """The recorder has faulthandler listening, which works even while C code holds the GIL."""
    if pid and _STACK_SIGNAL:
        with contextlib.suppress(OSError):
            os.kill(pid, _STACK_SIGNAL)
            time.sleep(0.15)
