"""What passes between the runner and one pytest process. The other end is `testing._recorder`."""

import msgspec

from compatmatrix.results.record import Failure, Guard


class Task(msgspec.Struct, frozen=True, kw_only=True):
    """Which of a cell's tests one pytest process is to run, and how."""

    select: tuple[str, ...] = ()
    """Ids of tests, classes, files or folders; empty for all."""
    earlier: tuple[str, ...] = ()
    """The tests that an earlier process collected, in the order of their collection."""
    only: tuple[str, ...] | None = None
    """Those of `earlier` that are to run now; None for all that are selected."""
    ignore: tuple[str, ...] = ()
    """Files that an earlier process could not import."""
    use_checkout: bool = False
    """The project is imported from the checkout, and not from the environment."""
    ignore_maxfail: bool = False
    keep_junit: bool = False
    """The JUnit file of the process before must not be written over."""
    append_coverage: bool = False


class Orders(Task, frozen=True, kw_only=True):
    """A task, with all else that the recorder needs."""

    events: str
    mark: str
    captures: str
    cache: str
    stack_signal: int
    under_test: list[str]
    installed_first: list[str]
    checkouts: dict[str, str]
    keyboard: bool
    failures_may_be_retried: bool


class _Event(msgspec.Struct, frozen=True, tag_field="event"):
    pid: int
    """Under xdist several processes report."""


class Hello(_Event, frozen=True, tag="hello"):
    packages: dict[str, str]
    python: str


class Started(_Event, frozen=True, tag="started"):
    capture: str
    """pytest's capture mode."""
    measures_coverage: bool


class NeedsCheckout(_Event, frozen=True, tag="checkout"):
    """pytest works on the checkout's copy of the project, so the process has ended itself."""


class ConftestFailed(_Event, frozen=True, tag="conftest"):
    id: str
    failures: list[Failure]


class FileBegan(_Event, frozen=True, tag="collect"):
    id: str
    piece: str


class CollectedTest(msgspec.Struct, frozen=True, gc=False):
    key: str
    """The id under which it was first collected. A parameter's id may differ in each process."""
    place: int
    marks: tuple[str, ...]
    guards: tuple[Guard, ...]
    artifact: str | None = None


class Collected(_Event, frozen=True, tag="collected"):
    tests: list[CollectedTest]
    unmatched: list[str]
    """What was selected and does not exist."""


class TestBegan(_Event, frozen=True, tag="test"):
    key: str
    piece: str


class Reported(_Event, frozen=True, tag="report"):
    """A phase or a subtest has ended."""

    outcome: str
    failures: list[Failure] = []
    reason: str = ""


class Captured(_Event, frozen=True, tag="output"):
    text: str


class StageEntered(_Event, frozen=True, tag="stage"):
    stage: str | None


class TempFolderMade(_Event, frozen=True, tag="temp"):
    path: str


class Produced(_Event, frozen=True, tag="produced"):
    name: str
    path: str


class Measured(_Event, frozen=True, tag="measured"):
    name: str
    value: float


class DebuggerOpened(_Event, frozen=True, tag="debugger"):
    pass


class Finished(_Event, frozen=True, tag="finish"):
    seconds: float


class Objected(_Event, frozen=True, tag="objection"):
    """A plugin counted a failure that is no test's, as pytest-cov does below its threshold."""


class InternalError(_Event, frozen=True, tag="internal-error"):
    failures: list[Failure]


class Goodbye(_Event, frozen=True, tag="goodbye"):
    exit_code: int | None
    """None if pytest never opened a session."""
    failures_set_the_exit_code: bool
    shadowed: dict[str, str]


Event = (
    Hello
    | Started
    | NeedsCheckout
    | ConftestFailed
    | FileBegan
    | Collected
    | TestBegan
    | Reported
    | Captured
    | StageEntered
    | TempFolderMade
    | Produced
    | Measured
    | DebuggerOpened
    | Finished
    | Objected
    | InternalError
    | Goodbye
)
