"""The one screen of `watch`: how things stand, the grid, and the first failures."""

import io
import time
from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from compatmatrix.history.store import unfinished
from compatmatrix.reports.grid import print_grids
from compatmatrix.reports.layout import folded
from compatmatrix.reports.progress import status_with_notes
from compatmatrix.reports.standing import standing
from compatmatrix.reports.text import STYLES, Printer, Span
from compatmatrix.reports.wording import test_ids
from compatmatrix.results.causes import Cause, causes
from compatmatrix.results.record import CellResult, Planned, Run
from compatmatrix.words import abbreviate, count_text, counted

_ENTRY_WIDTH = len("passed (cached)")
"""Entries are padded, so that the columns stay where they are."""
_CAUSES_SHOWN = 3
_NOTES_SHOWN = 3
_LEAST_ROOM_BELOW_GRID = 8


class _Page(io.StringIO):
    """Takes lines as they would be printed to the terminal."""

    def isatty(self) -> bool:
        return True

    def lines(self) -> list[str]:
        return self.getvalue().splitlines()


class WatchScreen:
    """The state of a watch. The methods but `lines` are those of its observer."""

    def __init__(self) -> None:
        self._cells: list[CellResult] = []
        self._results: dict[str, CellResult] = {}
        self._early: dict[str, CellResult] = {}
        self._outdated: dict[str, str] = {}
        """The last standing of each cell, from before the latest edit."""
        self._doing: dict[str, str] = {}
        self._causes: list[Cause] | None = None
        self._run: Run | None = None
        self._problem = ""
        self._edits: dict[str, None] = {}
        self._notes: list[str] = []
        self._since = time.monotonic()

    @property
    def is_busy(self) -> bool:
        return not (self._run or self._problem)

    def note(self, text: str) -> None:
        self._notes.append(text)

    def edited(self, paths: Sequence[str]) -> None:
        if not self.is_busy:
            self._edits = {}
            self._notes = []
        self._edits = dict.fromkeys([*paths, *self._edits])
        self._since = time.monotonic()
        self._outdate()
        self._run = None
        self._problem = ""

    def started(self, cells: Sequence[Planned]) -> None:
        # A pair is shown as one cell, with its producer's axes beside its own.
        self._cells = [
            replace(unfinished(cell), axes=cell.axes | cell.producer_axes, producer=None)
            for cell in cells
        ]
        self._doing = {}

    def progress(self, cell_id: str, doing: str) -> None:
        self._doing[cell_id] = doing

    def failed_early(self, result: CellResult) -> None:
        self._early[result.id] = result
        self._causes = None

    def finished(self, result: CellResult) -> None:
        self._results[result.id] = result
        self._causes = None

    def ended(self, run: Run) -> None:
        self._run = run
        self._causes = None
        of_cells = (warning for cell in run.cells for warning in cell.warnings)
        self._notes = list(dict.fromkeys([*run.warnings, *of_cells, *self._notes]))

    def broken(self, message: str) -> None:
        self._outdate()
        self._problem = message

    def lines(self, height: int) -> list[str]:
        """Return at most so many lines, with the codes of their colours."""
        head, grid, below = _Page(), _Page(), _Page()
        self._print_head(Printer(head))
        print_grids(Printer(grid), self._cells, self._entry)
        self._print_failures(Printer(below))
        room = height - len(head.lines())
        room_for_grid = room - min(len(below.lines()), _LEAST_ROOM_BELOW_GRID)
        shown = _cut(grid.lines(), room_for_grid)
        return [*head.lines(), *shown, *_cut(below.lines(), room - len(shown))][:height]

    def _outdate(self) -> None:
        self._outdated |= {cell_id: standing(cell) for cell_id, cell in self._results.items()}
        self._results = {}
        self._early = {}
        self._doing = {}
        self._causes = None

    def _print_head(self, out: Printer) -> None:
        counts = count_text(Counter(map(standing, self._results.values())))
        if self._problem:
            out.line(("error", STYLES["error"]), ": nothing can run until the next edit")
        elif run := self._run:
            summary = f": {counted(len(run.cells), 'cell')} in {run.duration:.1f} s: {counts}"
            out.line((run.status, STYLES[run.status]), summary)
        else:
            done = f": {len(self._results)} of {counted(len(self._cells), 'cell')}"
            elapsed = f"  {time.monotonic() - self._since:.0f} s"
            out.line(("running", "cyan"), done, f": {counts}" if counts else "", (elapsed, "dim"))
        cause = f"after the edit of {abbreviate(self._edits, limit=2)}; " if self._edits else ""
        out.line((f"{cause}Ctrl-C stops watching", "dim"))
        if self._problem:
            out.line()
            out.line(folded(out, self._problem))
        for note in self._notes[:_NOTES_SHOWN]:
            out.line((folded(out, note), "yellow"))

    def _entry(self, cell: CellResult) -> Span:
        doing = self._doing.get(cell.id, "waiting")
        if cell.id in self._results:
            text, style = status_with_notes(self._results[cell.id])
        elif cell.id in self._early:
            text, style = "failing", STYLES["failed"]
        elif doing != "waiting":
            text, style = doing.partition(":")[0], "cyan"
        elif cell.id in self._outdated:
            text, style = f"was {self._outdated[cell.id]}", "dim"
        else:
            text, style = "waiting", "dim"
        return text.ljust(_ENTRY_WIDTH), style

    def _print_failures(self, out: Printer) -> None:
        found = self._current_causes()
        for cause in found[:_CAUSES_SHOWN]:
            out.line()
            out.line((cause.headline.partition("\n")[0][:500], "bold red"))
            if tests := test_ids(cause):
                out.line("  ", abbreviate(tests, limit=1))
            out.line(("  in " + abbreviate(cause.cells, limit=1), "dim"))
        if len(found) > _CAUSES_SHOWN:
            out.line()
            out.line((f"and {counted(len(found) - _CAUSES_SHOWN, 'other cause')}", "dim"))
        failed = [test for cause in found[:1] for tests in cause.cells.values() for test in tests]
        if failed and failed[0].failures:
            out.line()
            out.block(_from_the_failing_line(failed[0].failures[0].details), indent=2)

    def _current_causes(self) -> list[Cause]:
        """Return the causes of the red cells, with those that fail the run first."""
        if self._causes is None:
            cells = self._early | self._results
            bugs, aliases = (self._run.bugs, self._run.aliases) if self._run else ({}, {})
            self._causes = sorted(
                causes(cells.values(), bugs, aliases),
                key=lambda cause: all(cells[cell_id].allowed for cell_id in cause.cells),
            )
        return self._causes


def _from_the_failing_line(details: str) -> str:
    """Return the end of pytest's report, from the last line that it marks with ">"."""
    lines = details.splitlines()
    marked = [number for number, line in enumerate(lines) if line.startswith("> ")]
    return "\n".join(line[:500] for line in lines[marked[-1] if marked else 0 :][:100])


def _cut(lines: list[str], room: int) -> list[str]:
    if len(lines) <= room:
        return lines
    kept = lines[: max(room - 1, 0)]
    return [*kept, f"  ... {counted(len(lines) - len(kept), 'more line')}"]
