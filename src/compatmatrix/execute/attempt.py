"""One pytest process, watched until it ends or breaks a limit."""

import contextlib
import os
import re
import signal
import time
from collections.abc import Callable, Collection, Sequence

import msgspec
import psutil

from compatmatrix.execute.events import Events, Step
from compatmatrix.execute.launch import Launch
from compatmatrix.execute.memory import default_cap, memory_by_process
from compatmatrix.execute.output import HeadAndTail, Output
from compatmatrix.processes.tree import POLL_SECONDS, Tree
from compatmatrix.results.record import Failure, Outcome, Status

# Starting and stopping are not tests, so a very short test-timeout is not held against them.
_LEAST_PATIENCE = 20.0
_EXIT_PATIENCE = 60.0
_RAISED = re.compile(r"^(?:[\w.]+\.)?(\w*(?:Error|Exception)\b.*)", re.MULTILINE)


class Attempt:
    def __init__(self, launch: Launch, number: int, log: HeadAndTail, deadline: float) -> None:
        self._launch, self._deadline = launch, deadline
        self._cap = launch.job.memory or default_cap()
        self._files = launch.temp / f"attempt-{number}"
        self.output = Output(log)
        self.trouble: tuple[Status, str] | None = None
        """What went wrong that no test can be blamed for. No attempt follows it."""
        self.peak_memory = 0
        self.orderly = False

    def run(
        self,
        select: Sequence[str],
        done: Collection[str],
        ignore: Collection[str],
        inspect: Callable[[Events], str | None],
    ) -> Events:
        """`inspect` is called as events arrive, and may give a reason to stop."""
        launch, events_path = self._launch, self._files.with_suffix(".events")
        under_test, installed_first = launch.modules_under_test()
        orders = {
            "events": str(events_path),
            "mark": self.output.mark,
            "select": select,
            "done": list(done),
            "ignore": list(ignore),
            "under_test": under_test,
            "installed_first": installed_first,
        }
        self._files.write_bytes(msgspec.json.encode(orders))
        argv = launch.pytest(
            *("-p", "compatmatrix.testing._recorder", "--capture=no", "--color=no"),
            *("--continue-on-collection-errors", f"--basetemp={self._files}-tmp"),
        )
        env = launch.env | {"COMPATMATRIX_ATTEMPT": str(self._files)}
        with events_path.open("w+b", buffering=0) as file:
            events = Events(file)
            with self._start(argv, env) as tree:
                ended = self._watch(tree, events, inspect)
        self.output.close()
        if ended:
            self._read_exit(events, tree.process.returncode)
        return events

    def _start(self, argv: list[str], env: dict[str, str]) -> Tree:
        return Tree(argv, self._launch.root, env, self.output.feed)

    def _watch(self, tree: Tree, events: Events, inspect: Callable[[Events], str | None]) -> bool:
        """False if it has to be killed."""
        while True:
            ended = tree.ended_within(POLL_SECONDS)
            usage = {} if ended else memory_by_process(tree.members.current(), self._cap)
            dead = [step for step in events.open.values() if not ended and not _is_alive(step.pid)]
            events.read()
            if reason := inspect(events):
                self.trouble = "error", reason
                return False
            if ended:
                return True
            if self._launch.recipe.tools.cancel.is_set():
                self.trouble = "cancelled", "interrupted"
                return False
            # An xdist worker died, and the session carries on without it.
            for step in dead:
                if events.open.get(step.pid) is step and step.pid != tree.process.pid:
                    events.cut_short(step, "crashed", "the worker process died")
            if self._breaks_a_limit(events, usage):
                return False

    def _breaks_a_limit(self, events: Events, usage: dict[int, int]) -> bool:
        job, now, steps = self._launch.job, time.monotonic(), list(events.open.values())
        self.peak_memory = max(self.peak_memory, sum(usage.values()))
        patience = max(job.test_timeout, _LEAST_PATIENCE)
        patience = min(patience, _EXIT_PATIENCE) if events.said_goodbye else patience
        outcome: Outcome = "timeout"
        if sum(usage.values()) > self._cap:
            outcome, reason = "crashed", f"went over the memory cap of {self._cap / 2**20:,.0f} MiB"
            blamed = sorted(steps, key=lambda step: usage.get(step.pid, 0))[-1:]
        elif now > self._deadline:
            blamed, reason = steps, f"the cell went over its timeout of {job.timeout:g} s"
            self.trouble = "failed", reason
        elif blamed := [step for step in steps if now - step.started > job.test_timeout]:
            reason = f"went over the test-timeout of {job.test_timeout:g} s"
        elif not steps and now - events.last_heard > patience:
            reason = f"hung for {patience:g} s outside any test"
        else:
            return False
        for step in blamed or [_outside_tests(events)]:
            _ask_for_stack(step.pid)
            events.cut_short(step, outcome, reason)
        return True

    def _read_exit(self, events: Events, code: int) -> None:
        died = f"the process died of {_signal_name(-code)}" if code < 0 else ""
        died = died or f"the process exited with code {code} before it had finished"
        text = self.output.whole()
        explained = any(step.failures or step.cut_short for step in events.closed)
        if events.open:
            for step in list(events.open.values()):
                events.cut_short(step, "crashed", died)
        elif events.hello is None and code >= 0:
            self.trouble = "error", f"pytest could not start: {_last_words(text)}"
        elif code in (3, 4) and not (explained and events.collected is None):
            self.trouble = "error", f"pytest stopped: {_last_words(text)}"
        elif code == 1 and not events.said_goodbye and (raised := _RAISED.findall(text)):
            # A plugin failed to import, which is a version break like any other.
            events.closed.append(_outside_tests(events))
            events.closed[-1].failures.append(Failure(raised[-1], details=text))
        elif code not in range(6) or not (events.said_goodbye or explained or events.collected):
            events.cut_short(_outside_tests(events), "crashed", died)
        elif code in (1, 2) and (events.objection or not explained):
            status: Status = "failed" if code == 1 else "error"
            self.trouble = status, f"pytest exited with code {code}: {_last_words(text)}"
        else:
            self.orderly = True

    def output_of(self, step: Step) -> str:
        return self.output.piece(step.piece) if step.piece else self.output.whole()


def _outside_tests(events: Events) -> Step:
    waiting = set(events.collected or ()) - {step.id for step in events.closed}
    name = "start-up" if events.collected is None else "between tests" if waiting else "exit"
    return Step(f"<{name}>", pid=events.hello["pid"] if events.hello else 0)


def _is_alive(pid: int) -> bool:
    try:
        return psutil.Process(pid).status() != psutil.STATUS_ZOMBIE
    except psutil.Error:
        return False


def _ask_for_stack(pid: int) -> None:
    """The recorder has faulthandler listening, which works even while C code holds the GIL."""
    if pid and hasattr(signal, "SIGUSR2"):
        with contextlib.suppress(OSError):
            os.kill(pid, signal.SIGUSR2)
            time.sleep(0.15)


def _signal_name(number: int) -> str:
    return signal.Signals(number).name if number in set(signal.Signals) else f"signal {number}"


def _last_words(text: str) -> str:
    lines = [line.strip() for line in text.splitlines() if line.strip(" =!")]
    errors = [line for line in lines if re.search(r"^(ERROR|FAIL|Exit)|: error: |Error\b", line)]
    return (errors or lines or ["it printed nothing"])[-1].strip("=! ")[:1000]
