"""One test, or the collection of one file, as its events arrive."""

import time
from dataclasses import dataclass, field

from compatmatrix.execute.pytest_run.events import CollectedTest
from compatmatrix.results.record import Failure, Outcome, TestResult


@dataclass(eq=False)
class Step:
    id: str
    pid: int = 0
    piece: str = ""
    """The name of its share of the process's output."""
    collection: bool = True
    started: float = field(default_factory=time.monotonic)
    duration: float = 0.0
    outcomes: set[str] = field(default_factory=set)
    failures: list[Failure] = field(default_factory=list)
    stage: str | None = None
    stages: list[str] = field(default_factory=list)
    reason: str = ""
    captured: str = ""
    temp: str = ""
    produced: dict[str, str] = field(default_factory=dict)
    """The folder of each artifact, by name."""
    measurements: dict[str, float] = field(default_factory=dict)
    opened_debugger: bool = False
    cut_short: Outcome | None = None

    def end(self, outcome: Outcome, reason: str) -> None:
        """Give it the outcome that it will never report: its process died, or we ended it."""
        self.cut_short = outcome
        self.reason = reason
        self.duration = time.monotonic() - self.started

    def enter_stage(self, stage: str | None) -> None:
        self.stage = stage
        if stage and stage not in self.stages:
            self.stages.append(stage)

    def outcome(self) -> Outcome:
        """Return the worst outcome of all its phases and subtests."""
        if self.cut_short:
            return self.cut_short
        if self.failures:
            return "failed"
        if "passed" in self.outcomes:
            return "flaky" if "rerun" in self.outcomes else "passed"
        return "skipped" if "skipped" in self.outcomes else "not-run"

    def result(self, output: str, collected: CollectedTest | None) -> TestResult:
        """Return its result, before any known bug is held against it."""
        outcome = self.outcome()
        stage = self.stage if self.cut_short else None
        message = "" if outcome == "passed" else self.reason
        if outcome == "failed":
            stage = self.failures[0].stage
            message = self.failures[0].error
        return TestResult(
            id=self.id,
            outcome=outcome,
            stage=stage,
            message=message,
            duration=round(self.duration, 4),
            stages=tuple(self.stages),
            failures=tuple(self.failures),
            output=output,
            marks=collected.marks if collected else (),
            guards=collected.guards if collected else (),
            collection=self.collection,
            measurements=self.measurements,
            produced=tuple(self.produced),
            artifact=collected.artifact if collected else None,
        )
