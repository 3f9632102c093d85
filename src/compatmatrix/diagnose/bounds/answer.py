"""What `bounds` found. `--json` prints it, and docs/bounds.md has the fields."""

from typing import Literal

import msgspec

from compatmatrix.errors import ExitCode

BoundStatus = Literal["holds", "false", "missing", "unproven", "skipped"]

_EXIT_CODES = {
    "passed": ExitCode.OK,
    "failed": ExitCode.FAILED,
    "inconclusive": ExitCode.NO_VERDICT,
}


class Failing(msgspec.Struct, frozen=True, kw_only=True):
    """The nearest release below the lowest passing one that was seen to fail."""

    version: str
    cell: str
    error: str
    together_with: dict[str, str] = {}
    """The releases of other packages without which it passes."""


class Bound(msgspec.Struct, frozen=True, kw_only=True):
    package: str
    declared: str | None
    lowest_passing: str | None = None
    status: BoundStatus
    requirement: str
    extra: str | None = None
    message: str = ""
    failing: Failing | None = None
    passed_over: dict[str, str] = {}
    """The releases just below the lowest passing one that have no verdict, with the reason."""
    corrected: str | None = None
    """The requirement with its true bound, where that is another."""
    written: bool = False


class CellAtBounds(msgspec.Struct, frozen=True, kw_only=True):
    """A cell whose tests passed with every requirement as low as it can go."""

    id: str
    python: str
    together: dict[str, str]
    skipped: tuple[str, ...] = ()
    """The tests that pass with the newest releases, and were skipped or known bugs here."""


class Bounds(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    status: Literal["passed", "failed", "inconclusive"]
    message: str = ""
    bounds: tuple[Bound, ...] = ()
    cells: tuple[CellAtBounds, ...] = ()

    @property
    def exit_code(self) -> ExitCode:
        return _EXIT_CODES[self.status]
