"""What one pytest process has reported so far."""

import contextlib
import time

import msgspec

from compatmatrix.execute.pytest_run import events
from compatmatrix.execute.pytest_run.step import Step
from compatmatrix.results.record import Failure, Outcome

_decode = msgspec.json.Decoder(events.Event).decode


class Session:
    def __init__(self) -> None:
        self._unfinished_line = b""
        self.last_heard = time.monotonic()
        self.hello: events.Hello | None = None
        self.started: events.Started | None = None
        self.goodbye: events.Goodbye | None = None
        self.collected: dict[str, events.CollectedTest] | None = None
        self.unmatched: list[str] = []
        self.open: dict[int, Step] = {}
        """By process: under xdist there are several."""
        self.closed: list[Step] = []
        self.shadowed: dict[str, str] = {}
        self.needs_checkout = False
        self.has_objection = False
        self.has_internal_error = False
        self.opened_debugger = False

    def feed(self, data: bytes) -> None:
        """Take the next bytes of the event file."""
        *lines, self._unfinished_line = (self._unfinished_line + data).split(b"\n")
        for line in lines:
            self.last_heard = time.monotonic()
            # A line torn by a kill or a full disk leaves its test without a result.
            with contextlib.suppress(msgspec.DecodeError):
                self.take(_decode(line))

    def take(self, event: events.Event) -> None:
        match event:
            case events.Hello():
                self.hello = self.hello or event
            case events.Started():
                self.started = self.started or event
            case events.NeedsCheckout():
                self.needs_checkout = True
            case events.ConftestFailed():
                self.fail(Step(event.id), event.failures)
            case events.FileBegan():
                self.open[event.pid] = Step(event.id, event.pid, event.piece)
            case events.Collected():
                self.collected = (self.collected or {}) | {test.key: test for test in event.tests}
                self.unmatched = event.unmatched
            case events.TestBegan():
                self.open[event.pid] = Step(event.key, event.pid, event.piece, collection=False)
            case events.Objected():
                self.has_objection = True
            case events.InternalError():
                # xdist's controller raises an error of its own after a worker's.
                if not self.has_internal_error:
                    self.fail(self.open.get(event.pid) or self.outside_tests(), event.failures)
                self.has_internal_error = True
            case events.Goodbye():
                self.shadowed |= event.shadowed
                if self.hello and event.pid == self.hello.pid:
                    self.goodbye = event
            case _:
                self.opened_debugger |= isinstance(event, events.DebuggerOpened)
                if step := self.open.get(event.pid):
                    self._take_within(step, event)

    def _take_within(self, step: Step, event: events.Event) -> None:
        match event:
            case events.Reported():
                step.outcomes.add(event.outcome)
                step.reason = event.reason or step.reason
                step.failures += event.failures
            case events.Captured():
                step.captured = event.text
            case events.StageEntered():
                step.enter_stage(event.stage)
            case events.TempFolderMade():
                step.temp = event.path
            case events.Produced() if step.collection:
                message = f"produce({event.name!r}) was called outside a test; call it in one"
                step.failures.append(Failure(message))
                step.outcomes.add("failed")
            case events.Produced():
                step.produced[event.name] = event.path
            case events.Measured():
                step.measurements[event.name] = event.value
            case events.DebuggerOpened():
                step.opened_debugger = True
            case events.Finished():
                del self.open[step.pid]
                step.duration = event.seconds
                if step.outcomes or not step.collection:
                    self.closed.append(step)

    def outside_tests(self) -> Step:
        """Return a step that stands for what pytest is doing when no test is running."""
        if self.collected is None:
            name = "<start-up>"
        elif self.collected.keys() - {step.id for step in self.closed}:
            name = "<between tests>"
        else:
            name = "<exit>"
        return Step(name, self.hello.pid if self.hello else 0)

    def cut_short(self, step: Step, outcome: Outcome, reason: str) -> None:
        step.end(outcome, reason)
        self.close(step)

    def fail(self, step: Step, failures: list[Failure]) -> None:
        step.failures += failures
        self.close(step)

    def close(self, step: Step) -> None:
        if self.open.get(step.pid) is step:
            del self.open[step.pid]
        self.closed.append(step)
