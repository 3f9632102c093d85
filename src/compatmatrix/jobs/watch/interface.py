"""What `watch` takes, what it tells while it works, and what it returns."""

from collections.abc import Sequence
from typing import Protocol

import msgspec

from compatmatrix.config.models import Strategy
from compatmatrix.plan.selection import Selection
from compatmatrix.results.record import FORMAT, CellResult, Planned, Run


class WatchOptions(msgspec.Struct, frozen=True, kw_only=True):
    """The options of `compatmatrix watch`, whose --help says what each does."""

    selection: Selection = Selection()
    strategy: Strategy | None = None
    pytest_args: tuple[str, ...] = ()
    jobs: int | None = None
    cold: bool = False


class Watched(msgspec.Struct, frozen=True, kw_only=True):
    """How things stood when the watch was stopped."""

    format: int = FORMAT
    runs: int
    """How many runs came to their end."""
    last: Run | None
    """The last of those."""
    outdated: bool
    """No run has judged the files as they are now."""


class WatchObserver(Protocol):
    """It is called from several threads.

    A result holds from `started` until the next `edited`. None is given outside that span.
    """

    def note(self, text: str) -> None:
        """Hear of something that is not in the record."""

    def edited(self, paths: Sequence[str]) -> None:
        """Every result so far is outdated, and another run will follow."""

    def started(self, cells: Sequence[Planned]) -> None: ...

    def progress(self, cell_id: str, doing: str) -> None: ...

    def failed_early(self, result: CellResult) -> None:
        """A test failed in a cell's first look. The cell's own result is still to come."""

    def finished(self, result: CellResult) -> None: ...

    def ended(self, run: Run) -> None:
        """The run is recorded, and nothing has been edited since it began."""

    def broken(self, message: str) -> None:
        """No run can be made, and the next try follows the next edit."""
