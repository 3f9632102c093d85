"""What a run is doing: live lines in a terminal, and plain lines in a log."""

import contextlib
import shutil
import threading
import time
from collections import Counter
from typing import TYPE_CHECKING, Self

from compatmatrix.reports.text import STYLES, Printer, Span, is_interactive
from compatmatrix.results.record import CellResult
from compatmatrix.results.verdicts import count_text

if TYPE_CHECKING:
    from rich.console import RenderableType
    from rich.live import Live

_QUIET_SECONDS = 5
"""In a log, a cell that ends sooner gets only its result."""
_HEARTBEAT_SECONDS = 30
_STEP_WIDTH = len("test 1000 of 1000")


def status_word(cell: CellResult) -> tuple[str, str]:
    return cell.status, STYLES[cell.status]


def notes(cell: CellResult) -> list[str]:
    """What must be said beside a status for it to be the whole truth."""
    found = ["cached"] * cell.cached + ["allowed"] * (cell.allowed and cell.is_red)
    found += [f"forced {', '.join(cell.forced)}"] if cell.forced else []
    found += ["flaky"] * any(test.outcome == "flaky" for test in cell.tests)
    found += ["stale"] * bool(cell.stale) + ["partial"] * (cell.partial and not cell.is_red)
    return found + ([cell.bug] if cell.bug else [])


class Progress:
    def __init__(self, out: Printer, total: int) -> None:
        self._out, self._total, self._lock = out, total, threading.Lock()
        self._doing: dict[str, tuple[str, float]] = {}
        self._due: dict[str, float] = {}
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
            self._due.clear()
        if self._live:
            self._live.stop()

    def progress(self, cell_id: str, doing: str) -> None:
        now = time.monotonic()
        with self._lock:
            self._doing[cell_id] = doing, self._doing.get(cell_id, ("", now))[1]
            if doing == "waiting":
                self._due.pop(cell_id, None)
            else:
                self._due.setdefault(cell_id, now + _QUIET_SECONDS)

    def beat(self, now: float) -> None:
        """Says what the slow cells are doing; under the lock, so never after a cell's result."""
        with self._lock:
            for cell_id in [cell_id for cell_id, due in self._due.items() if due <= now]:
                self._due[cell_id] = now + _HEARTBEAT_SECONDS
                self._out.line(f"{'running':<10} {cell_id}  {self._doing[cell_id][0]}")

    def _keep_beating(self) -> None:
        # A closed pipe is for the main thread to report, at its next line.
        with contextlib.suppress(OSError):
            while not self._ended.wait(1):
                self.beat(time.monotonic())

    def finished(self, result: CellResult) -> None:
        with self._lock:
            self._doing.pop(result.id, None)
            self._due.pop(result.id, None)
            self._counts[result.status] += 1
        extra = notes(result) + [f"{result.duration:.1f} s"] * bool(
            result.tests and not result.cached
        )
        summary = result.message if result.tests else f"at {result.stage}"
        spans: list[Span] = [status_word(result), " " * (11 - len(result.status)), result.id]
        tail = f"  {summary[:200]}" + (f" ({'; '.join(extra)})" if extra else "")
        if self._live and 11 + len(result.id) + len(tail) > self._live.console.width:
            spans[1], tail = " ", f"\n{tail}"
        spans.append((tail, "dim"))
        if self._live:
            from rich.text import Text

            self._live.console.print(Text.from_ansi(self._out.render(*spans)), soft_wrap=True)
        else:
            self._out.line(*spans)

    def _table(self) -> "RenderableType":
        from rich.text import Text

        with self._lock:
            doing, counts = dict(self._doing), Counter(self._counts)
        columns, lines = shutil.get_terminal_size()
        active = [(cell, step) for cell, step in doing.items() if step[0] != "waiting"]
        rows = []
        for cell_id, (step, since) in active[: max(1, min(20, lines - 3))]:
            elapsed = f"{time.monotonic() - since:4.0f} s  "
            name = _shortened(cell_id, columns - _STEP_WIDTH - len(elapsed))
            rows.append(Text.assemble((f"{step:<{_STEP_WIDTH}}", "cyan"), (elapsed, "dim"), name))
        done = f"{counts.total()} of {self._total} cells"
        rows.append(Text.assemble((done, "bold"), (f"  {count_text(counts)}", "dim")))
        return Text("\n", no_wrap=True, overflow="crop").join(rows)


def _shortened(cell_id: str, width: int) -> str:
    """From the middle, since cells differ at their ends as much as anywhere."""
    half = max(4, (width - 3) // 2)
    return cell_id if len(cell_id) <= width else f"{cell_id[:half]}...{cell_id[-half:]}"
