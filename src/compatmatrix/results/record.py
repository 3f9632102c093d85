"""The run record. Every report, and `--json`, is a view of it. docs/results.md has the fields."""

from typing import Literal

import msgspec

from compatmatrix.config.models import Bug
from compatmatrix.errors import ExitCode
from compatmatrix.plan.cells import Cell

FORMAT = 1

Outcome = Literal[
    "passed", "failed", "crashed", "timeout", "skipped", "known-bug", "stale", "flaky", "not-run"
]
Status = Literal["passed", "known-bug", "failed", "conflict", "error", "cancelled"]
RunStatus = Literal["passed", "failed", "error", "cancelled", "running"]

RED_OUTCOMES = frozenset({"failed", "crashed", "timeout"})
PASSING_OUTCOMES = frozenset({"passed", "stale", "flaky"})
GREEN_STATUSES = frozenset({"passed", "known-bug"})

EXIT_CODES: dict[RunStatus, ExitCode] = {
    "passed": ExitCode.OK,
    "failed": ExitCode.FAILED,
    "error": ExitCode.NO_VERDICT,
    "running": ExitCode.NO_VERDICT,
    "cancelled": ExitCode.INTERRUPTED,
}


class Failure(msgspec.Struct, frozen=True):
    error: str
    """ "Type: message" and its explicit causes."""
    stage: str | None = None
    details: str = ""
    """pytest's report, with the traceback."""
    needs_output: bool = False
    """Error patterns are searched in the test's output too."""


class Guard(msgspec.Struct, frozen=True):
    """A skip decorator. It fires where one group of `any_of` holds; with `unless`, where none."""

    where: str
    text: str
    any_of: tuple[tuple[str, ...], ...]
    unless: bool
    route: str | None
    bug: str | None
    reason: str
    fires: bool


class Blame(msgspec.Struct, frozen=True):
    """The smallest part of a model that `check` found to show a fault."""

    operator: str
    node: str
    reproducer: str
    """That part's model file. Its folder has the inputs, and a script that shows the fault."""
    layer: str | None = None
    """The Keras layer that the node was converted from."""
    operators: tuple[str, ...] = ()
    """Those of all the part's nodes. `operator` is the last."""
    holds_weights: bool = True
    holds_data: bool = True
    is_smallest: bool = True
    """It is false if time ran out."""
    trials: int = 0


class TestResult(msgspec.Struct, frozen=True, gc=False):
    __test__ = False

    id: str
    outcome: Outcome
    bug: str | None = None
    url: str | None = None
    stage: str | None = None
    message: str = ""
    duration: float = 0.0
    stages: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()
    output: str = ""
    marks: tuple[str, ...] = ()
    """The ids in its `known_bug` marks."""
    guards: tuple[Guard, ...] = ()
    collection: bool = False
    """It stands for a whole file, or for pytest's start or exit, and not for one test."""
    measurements: dict[str, float] = {}
    produced: tuple[str, ...] = ()
    """The names that it gave to `produce`. Its cell's `artifacts` has those that were kept."""
    artifact: str | None = None
    """The name of the artifact that this case of a consumer's test was for."""
    lacks_artifact: bool = False
    """That artifact was not made, so it did not run. Its outcome tells of the producer."""
    blame: Blame | None = None


class Artifact(msgspec.Struct, frozen=True):
    """A folder that a passing test produced."""

    name: str
    digest: str
    """The SHA-256 of its content, under which it is stored."""
    bytes: int


class CellResult(msgspec.Struct, frozen=True, kw_only=True):
    id: str
    matrix: str
    axes: dict[str, str]
    producer: str | None = None
    """In a pair, the id of the cell whose artifacts it consumes."""
    producer_axes: dict[str, str] = {}
    """The labels of the producer and of its producers, under names such as `export.numpy`."""
    producer_facts: dict[str, str] = {}
    """What conditions see of those cells, under the same names."""
    packages: dict[str, str] = {}
    status: Status
    stage: str = "test"
    """How far it got: resolve, install, setup or test."""
    cached: bool = False
    warm: bool = False
    """pytest was forked from a process that had imported the `preload` modules."""
    not_cached: str = ""
    """Why a green result was not kept for later runs."""
    message: str = ""
    bug: str | None = None
    """The known bug that covers the whole cell."""
    partial: bool = False
    """Only some of its tests were selected, by `--failed` or by pytest's options."""
    stale: tuple[str, ...] = ()
    """Known bugs that should have shown here and did not."""
    allowed: bool = False
    """Being red does not fail the run: `allow-failure`, or `conflicts = "allow"`."""
    forced: tuple[str, ...] = ()
    reasons: tuple[str, ...] = ()
    warnings: tuple[str, ...] = ()
    python: str = ""
    platform: str = ""
    variables: dict[str, str] = {}
    """The axes that install nothing."""
    env: dict[str, str] = {}
    """Variables from `env`, axes and `pass-env`, less those that look like secrets."""
    secrets: tuple[str, ...] = ()
    """The names of those that were left out of `env`."""
    hash_seed: int = 0
    lock: str = ""
    duration: float = 0.0
    peak_memory: int = 0
    tests: tuple[TestResult, ...] = ()
    artifacts: tuple[Artifact, ...] = ()
    """What its passing tests produced."""

    @property
    def is_red(self) -> bool:
        return self.status in ("failed", "conflict", "error")

    @property
    def never_ran(self) -> bool:
        """It only holds the place of a result, as for a cell of a missing shard."""
        return self.stage == "test" and not (self.tests or self.packages or self.python)


class Planned(msgspec.Struct, frozen=True):
    id: str
    matrix: str
    axes: dict[str, str]
    producer: str | None = None
    producer_axes: dict[str, str] = {}


def planned(cell: Cell | CellResult) -> Planned:
    producer = cell.producer_id if isinstance(cell, Cell) else cell.producer
    return Planned(cell.id, cell.matrix, cell.axes, producer, cell.producer_axes)


class Shard(msgspec.Struct, frozen=True):
    index: int
    count: int
    plan: str
    """A digest of the whole plan that was split."""
    cells: tuple[Planned, ...]
    """Those of that whole plan."""
    parts: dict[str, str] = {}
    """The digests that `plan` is made of, so that a mismatch can be named."""
    locks: dict[str, str] = {}
    """Digests of the locks that were there at the start. Shards that have one must agree on it."""


class Run(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    run: str
    job: Literal["run", "audit", "merge"] = "run"
    """The job that recorded it. Older records have only `audit`."""
    status: RunStatus = "running"
    started: str = ""
    duration: float = 0.0
    version: str = ""
    platform: str = ""
    commit: str | None = None
    dirty: bool = False
    config: str = ""
    """The matrix file, relative to where the command was typed."""
    pytest_args: tuple[str, ...] = ()
    strict: bool = False
    audit: bool = False
    shard: Shard | None = None
    aliases: dict[str, list[str]] = {}
    bugs: dict[str, Bug] = {}
    warnings: tuple[str, ...] = ()
    cells: tuple[CellResult, ...] = ()

    @property
    def exit_code(self) -> ExitCode:
        return EXIT_CODES[self.status]
