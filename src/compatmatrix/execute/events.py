"""What one pytest process has reported so far. The other end is `testing._recorder`."""

import time
from typing import IO, Any

import msgspec

from compatmatrix.results.record import Failure, Guard, Outcome, TestResult


class Step:
    """A test, or a file being collected."""

    def __init__(
        self, step_id: str, piece: str = "", collection: bool = True, pid: int = 0
    ) -> None:
        self.id, self.piece, self.collection, self.pid = step_id, piece, collection, pid
        self.started, self.duration = time.monotonic(), 0.0
        self.outcomes: set[str] = set()
        self.failures: list[Failure] = []
        self.stage: str | None = None
        self.stages: dict[str, None] = {}
        self.reason = self.temp = ""
        self.cut_short: Outcome | None = None

    def end(self, outcome: Outcome, reason: str) -> None:
        """It will never report: the process died, or we ended it."""
        self.cut_short, self.reason = outcome, reason
        self.duration = time.monotonic() - self.started

    def outcome(self) -> Outcome:
        """The worst of all its phases and subtests."""
        if self.cut_short or self.failures:
            return self.cut_short or "failed"
        if "passed" in self.outcomes:
            return "flaky" if "rerun" in self.outcomes else "passed"
        return "skipped" if "skipped" in self.outcomes else "not-run"

    def result(self, output: str, marks: tuple[str, ...], guards: tuple[Guard, ...]) -> TestResult:
        outcome = self.outcome()
        first = self.failures[0] if outcome == "failed" else None
        return TestResult(
            id=self.id,
            outcome=outcome,
            stage=first.stage if first else self.stage if self.cut_short else None,
            message=first.error if first else "" if outcome == "passed" else self.reason,
            duration=round(self.duration, 4),
            stages=tuple(self.stages),
            failures=tuple(self.failures),
            output=output,
            marks=marks,
            guards=guards,
            collection=self.collection,
        )


class Events:
    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._held = file, b""
        self.last_heard = time.monotonic()
        self.hello: dict[str, Any] | None = None
        self.said_goodbye = False
        self.objection = False
        """A plugin failed the session, apart from any test."""
        self.shadowed: dict[str, str] = {}
        self.collected: dict[str, tuple[tuple[str, ...], tuple[Guard, ...]]] | None = None
        self.open: dict[int, Step] = {}
        """By process: under xdist there are several."""
        self.closed: list[Step] = []

    def read(self) -> None:
        *lines, self._held = (self._held + self._file.read()).split(b"\n")
        for line in lines:
            self.last_heard = time.monotonic()
            try:
                self._take(msgspec.json.decode(line))
            except msgspec.DecodeError:  # Torn by a kill or a full disk; its test has no result.
                continue

    def cut_short(self, step: Step, outcome: Outcome, reason: str) -> None:
        step.end(outcome, reason)
        self.open.pop(step.pid, None)
        self.closed.append(step)

    def _take(self, event: dict[str, Any]) -> None:
        kind, pid = event["event"], event["pid"]
        if kind == "hello":
            self.hello = self.hello or event
        elif kind == "goodbye":
            self.said_goodbye |= self.hello is not None and pid == self.hello["pid"]
            self.shadowed |= event["shadowed"]
        elif kind == "objection":
            self.objection = True
        elif kind == "collected":
            self.collected = (self.collected or {}) | {
                test_id: (tuple(map(str, marks)), msgspec.convert(guards, tuple[Guard, ...]))
                for test_id, marks, guards in event["tests"]
            }
        elif kind == "conftest":
            self.closed.append(Step(event["id"]))
            self.closed[-1].failures.append(Failure(**event["failure"]))
        elif kind in ("collect", "test"):
            self.open[pid] = Step(event["id"], event["piece"], kind == "collect", pid)
        elif step := self.open.get(pid):
            self._within(step, kind, event)

    def _within(self, step: Step, kind: str, event: dict[str, Any]) -> None:
        if kind == "report":
            step.outcomes.add(event["outcome"])
            step.reason = event.get("reason", step.reason)
            if "failure" in event:
                step.failures.append(Failure(**event["failure"]))
        elif kind == "stage":
            step.stage = event["stage"]
            step.stages |= dict.fromkeys(filter(None, [step.stage]))
        elif kind == "temp":
            step.temp = event["path"]
        elif kind == "finish":
            del self.open[step.pid]
            step.duration = event["seconds"]
            if step.outcomes or not step.collection:
                self.closed.append(step)
