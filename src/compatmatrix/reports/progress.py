"""What a run is doing: live lines in a terminal, and one plain line a step in a log."""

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

_HEARTBEAT_SECONDS = 30


def status_word(cell: CellResult) -> tuple[str, str]:
    return cell.status, STYLES[cell.status]


def notes(cell: CellResult) -> list[str]:
    """What must be said beside a status for it to be the whole truth."""
    found = ["cached"] * cell.cached + ["allowed"] * (cell.allowed and cell.is_red)
    found += [f"forced {', '.join(cell.forced)}"] if cell.forced else []
    return found + ([cell.bug] if cell.bug else [])


class Progress:
    def __init__(self, out: Printer, total: int) -> None:
        self._out, self._total, self._lock = out, total, threading.Lock()
        self._doing: dict[str, tuple[str, float]] = {}
        self._said: dict[str, float] = {}
        self._counts: Counter[str] = Counter()
        self._live: Live | None = None

    def __enter__(self) -> Self:
        if is_interactive(self._out.stream):
            from rich.console import Console
            from rich.live import Live

            console = Console(file=self._out.stream)
            self._live = Live(console=console, get_renderable=self._table, transient=True)
            self._live.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._live:
            self._live.stop()

    def progress(self, cell_id: str, doing: str) -> None:
        now = time.monotonic()
        with self._lock:
            self._doing[cell_id] = doing, self._doing.get(cell_id, ("", now))[1]
            due = now - self._said.get(cell_id, -_HEARTBEAT_SECONDS) >= _HEARTBEAT_SECONDS
            if speak := not self._live and due and doing.startswith(("collecting", "test")):
                self._said[cell_id] = now
        if speak:
            self._out.line(f"{'running':<10} {cell_id}", f"  {doing}" * doing.startswith("test"))

    def finished(self, result: CellResult) -> None:
        with self._lock:
            self._doing.pop(result.id, None)
            self._counts[result.status] += 1
        extra = notes(result) + [f"{result.duration:.1f} s"] * bool(
            result.tests and not result.cached
        )
        summary = result.message if result.tests else f"at {result.stage}"
        spans: list[Span] = [status_word(result), " " * (11 - len(result.status)), result.id]
        spans.append((f"  {summary[:200]}" + (f" ({'; '.join(extra)})" if extra else ""), "dim"))
        if self._live:
            from rich.text import Text

            self._live.console.print(Text.from_ansi(self._out.render(*spans)), soft_wrap=True)
        else:
            self._out.line(*spans)

    def _table(self) -> "RenderableType":
        from rich.table import Table
        from rich.text import Text

        with self._lock:
            doing, counts = dict(self._doing), Counter(self._counts)
        table = Table.grid(padding=(0, 2))
        active = [(cell, step) for cell, step in doing.items() if step[0] != "waiting"]
        for cell_id, (step, since) in active[:20]:
            elapsed = Text(f"{time.monotonic() - since:.0f} s", "dim")
            table.add_row(Text(step, "cyan"), Text(cell_id, overflow="ellipsis"), elapsed)
        done = Text(f"{counts.total()} of {self._total} cells", "bold")
        table.add_row(done, Text(count_text(counts), "dim"))
        return table
