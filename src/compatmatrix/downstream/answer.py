"""What `downstream` finds. docs/downstream.md has the fields."""

from typing import Literal

import msgspec

from compatmatrix.errors import ExitCode
from compatmatrix.results.record import EXIT_CODES

DependentStatus = Literal["passed", "broken", "not-tested"]
DownstreamStatus = Literal["passed", "failed", "error"]


class Breakage(msgspec.Struct, frozen=True):
    """One error, and the regressions that have it."""

    error: str
    tests: list[str]


class Move(msgspec.Struct, frozen=True):
    """A package's version on each side. None means that it is absent."""

    release: str | None
    tree: str | None


class Dependent(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    version: str = ""
    given: str = ""
    """The argument that named it, without any login."""
    status: DependentStatus = "not-tested"
    message: str = ""
    python: str = ""
    regressions: list[str] = []
    errors: list[Breakage] = []
    flaky: list[str] = []
    """The tests that differed between the sides, but not every time."""
    no_longer_run: list[str] = []
    """The tests that pass with the release, and are skipped or gone with the tree."""
    forced: list[str] = []
    """A sentence for each side that was installed past a cap."""
    moved: dict[str, Move] = {}
    """The other packages in which the sides differ."""
    notes: list[str] = []
    logs: list[str] = []


class Downstream(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    status: DownstreamStatus
    project: str
    version: str
    """The version of the working tree."""
    against: str
    downstream: list[Dependent]

    @property
    def exit_code(self) -> ExitCode:
        return EXIT_CODES[self.status]


def overall_status(dependents: list[Dependent]) -> DownstreamStatus:
    statuses = {dependent.status for dependent in dependents}
    if "broken" in statuses:
        return "failed"
    return "error" if "not-tested" in statuses else "passed"
