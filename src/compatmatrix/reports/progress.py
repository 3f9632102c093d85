"""What a run is doing: live lines in a terminal, and plain lines in a log."""

import contextlib
import shutil
import threading
import time
from collections import Counter
from typing import TYPE_CHECKING, Self

from compatmatrix.reports.standing import LIMITED, limit_text, standing
from compatmatrix.reports.text import STYLES, Printer, is_interactive
from compatmatrix.results.record import CellResult
from compatmatrix.words import count_text

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

_QUIET_SECONDS = 5
"""In a log, a cell that ends sooner gets only its result."""
_HEARTBEAT_SECONDS = 30
_MAX_LIVE_ROWS = 20
_STATUS_WIDTH = 11
_STEP_WIDTH = len("test 1000 of 1000")


def status_word(cell: CellResult) -> tuple[str, str]:
    word = standing(cell)
    return word, STYLES[word]


def notes(cell: CellResult) -> list[str]:
    """Return what must be said beside a status in the terminal for it to be the whole truth."""
    found = []
    if cell.cached:
        found.append("cached")
    if cell.allowed and cell.is_red:
        found.append("allowed")
    if cell.forced:
        found.append(f"forced {', '.join(cell.forced)}")
    if any(test.outcome == "flaky" for test in cell.tests):
        found.append("flaky")
    if cell.stale:
        found.append("stale")
    if cell.partial and not cell.is_red:
        found.append("partial")
    if cell.bug:
        found.append(cell.bug)
    return found


def status_with_notes(cell: CellResult) -> tuple[str, str]:
    """Return a cell's entry in a grid, which has the first word of each note."""
    text, style = status_word(cell)
    first_words = [note.split()[0] for note in notes(cell)]
    if text == LIMITED:
        first_words.insert(0, limit_text(cell))
    if first_words:
        text += f" ({', '.join(first_words)})"
    return text, style


def in_brackets(remarks: list[str]) -> str:
    """Return " (cached; flaky)", or nothing where there are no remarks."""
    return f" ({'; '.join(remarks)})" if remarks else ""


class Progress:
    """A display that any thread can tell what a cell is doing, and that it has finished."""

    def __init__(self, out: Printer, total: int) -> None:
        self._out = out
        self._total = total
        self._lock = threading.Lock()
        # These three are by the id of an unfinished cell.
        self._doing: dict[str, str] = {}
        self._started: dict[str, float] = {}
        self._next_beat: dict[str, float] = {}
        self._ended = threading.Event()
        self._counts: Counter[str] = Counter()
        self._live: Live | None = None

    def __enter__(self) -> Self:
        if is_interactive(self._out.stream):
            from rich.console import Console
            from rich.live import Live

            console = Console(file=self._out.stream)
            self._live = Live(console=console, get_renderable=self._table, transient=True)
            self._live.start()
        else:
            threading.Thread(target=self._keep_beating, daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._ended.set()
            self._next_beat.clear()
        if self._live:
            self._live.stop()

    def progress(self, cell_id: str, doing: str) -> None:
        now = time.monotonic()
        with self._lock:
            self._doing[cell_id] = doing
            self._started.setdefault(cell_id, now)
            if doing == "waiting":
                self._next_beat.pop(cell_id, None)
            else:
                self._next_beat.setdefault(cell_id, now + _QUIET_SECONDS)

    def beat(self, now: float) -> None:
        """Say what the slow cells are doing."""
        # Printing under the lock keeps such a line from following the cell's result.
        with self._lock:
            due = [cell_id for cell_id, when in self._next_beat.items() if when <= now]
            for cell_id in due:
                self._next_beat[cell_id] = now + _HEARTBEAT_SECONDS
                self._out.line(f"{'running':<{_STATUS_WIDTH}}{cell_id}  {self._doing[cell_id]}")

    def _keep_beating(self) -> None:
        # A closed pipe is for the main thread to report, at its next line.
        with contextlib.suppress(OSError):
            while not self._ended.wait(1):
                self.beat(time.monotonic())

    def finished(self, result: CellResult) -> None:
        with self._lock:
            self._doing.pop(result.id, None)
            self._started.pop(result.id, None)
            self._next_beat.pop(result.id, None)
            self._counts[standing(result)] += 1
        padding = " " * (_STATUS_WIDTH - len(standing(result)))
        summary = f"  {_summary(result)}"
        if not self._live:
            self._out.line(status_word(result), padding, result.id, (summary, "dim"))
            return

        from rich.text import Text

        if _STATUS_WIDTH + len(result.id) + len(summary) > self._live.console.width:
            padding = " "
            summary = f"\n{summary}"
        line = self._out.render(status_word(result), padding, result.id, (summary, "dim"))
        self._live.console.print(Text.from_ansi(line), soft_wrap=True)

    def _table(self) -> "RenderableType":
        from rich.text import Text

        with self._lock:
            active = [(cell_id, step) for cell_id, step in self._doing.items() if step != "waiting"]
            started = dict(self._started)
            counts = Counter(self._counts)
        terminal = shutil.get_terminal_size()
        row_limit = max(1, min(_MAX_LIVE_ROWS, terminal.lines - 3))
        rows = []
        for cell_id, step in active[:row_limit]:
            elapsed = f"{time.monotonic() - started[cell_id]:4.0f} s  "
            name = _fitted(cell_id, terminal.columns - _STEP_WIDTH - len(elapsed))
            rows.append(Text.assemble((step.ljust(_STEP_WIDTH), "cyan"), (elapsed, "dim"), name))
        done = f"{counts.total()} of {self._total} cells"
        rows.append(Text.assemble((done, "bold"), (f"  {count_text(counts)}", "dim")))
        return Text("\n", no_wrap=True, overflow="crop").join(rows)


def _summary(result: CellResult) -> str:
    remarks = notes(result)
    if result.tests and all(test.lacks_artifact and test.collection for test in result.tests):
        # Why it is missing is said once, under the producer, and not for each of its pairs.
        return f"no artifact from {result.producer}{in_brackets(remarks)}"
    if result.tests and not result.cached:
        remarks.append(f"{result.duration:.1f} s")
    summary = result.message if result.tests else f"at {result.stage}"
    return summary[:200] + in_brackets(remarks)


def _fitted(cell_id: str, width: int) -> str:
    """Cut the middle out of a long id, since cells differ at their ends as much as anywhere."""
    if len(cell_id) <= width:
        return cell_id
    half = max(4, (width - 3) // 2)
    return f"{cell_id[:half]}...{cell_id[-half:]}"
