"""What a search found. `--json` prints it, and docs/results.md has the fields."""

from typing import Literal

import msgspec
from msgspec import UNSET, UnsetType

from compatmatrix.diagnose.bisect.boundary import Verdict
from compatmatrix.errors import ExitCode

_EXIT_CODES = {
    "found": ExitCode.OK,
    "inconclusive": ExitCode.NO_VERDICT,
    "cancelled": ExitCode.INTERRUPTED,
}


class Probe(msgspec.Struct, frozen=True, kw_only=True):
    changes: dict[str, str | None]
    """How it differs from the cell's lock; None for a package that is gone."""
    packages: dict[str, str]
    verdict: Verdict
    message: str = ""
    cached: bool = False
    duration: float = 0.0


class Culprit(msgspec.Struct, frozen=True, kw_only=True):
    package: str
    last_good: str | UnsetType = UNSET
    first_bad: str | UnsetType = UNSET
    last_bad: str | UnsetType = UNSET
    first_good: str | UnsetType = UNSET
    """With `last_bad`, in place of the other two, where the search was for a fix."""
    dates: dict[str, str | None]
    yanked: tuple[str, ...] = ()
    """Those of the two releases that have been withdrawn from the index."""
    error: str
    undecided: dict[str, str]
    """Releases inside the boundary that are neither good nor bad, with the reason."""
    passed_over: dict[str, str]
    """Releases inside the boundary that this cell would never get, with the reason."""
    moved: dict[str, tuple[str | None, str | None]]
    """Other packages that had to differ between the good side and the bad."""
    together_with: tuple[str, ...]
    known_bug: str | None


class Answer(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    status: Literal["found", "inconclusive", "cancelled"]
    message: str = ""
    cell: str
    as_of: str | None
    tests: tuple[str, ...] = ()
    culprits: tuple[Culprit, ...] = ()
    workaround: tuple[str, ...] = ()
    """Pins with which the tests were seen to pass."""
    uninstall: tuple[str, ...] = ()
    """Packages that the workaround removes, in a search between two lists."""
    draft: str = ""
    probes: tuple[Probe, ...] = ()
    confirmations: tuple[Probe, ...] = ()
    """The further runs of the locks that the answer rests on."""

    @property
    def exit_code(self) -> ExitCode:
        return _EXIT_CODES[self.status]
