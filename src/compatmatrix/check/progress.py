"""What a check is doing. In a terminal it leaves nothing behind, so the answer comes first."""

import contextlib
import threading
from typing import Self

from compatmatrix.reports.text import Printer, is_interactive, printable
from compatmatrix.results.record import CellResult


class CheckProgress:
    def __init__(self, out: Printer) -> None:
        self._out = out
        self._lock = threading.Lock()
        self._steps: dict[str, str] = {}
        self._total = 0
        self._finished = 0
        self._status = None
        if is_interactive(out.stream):
            from rich.console import Console

            self._status = Console(file=out.stream, markup=False).status("")

    def __enter__(self) -> Self:
        if self._status:
            self._status.start()
        return self

    def __exit__(self, *_: object) -> None:
        if self._status:
            self._status.stop()

    def doing(self, text: str) -> None:
        if self._status:
            self._show(text)
        else:
            self._out.line(text)

    def watching(self, cell_count: int) -> contextlib.nullcontext[Self]:
        self._total = cell_count
        self.doing(f"running {cell_count} cells")
        return contextlib.nullcontext(self)

    def progress(self, cell_id: str, doing: str) -> None:
        with self._lock:
            self._steps[cell_id] = doing
            self._show_cells()

    def finished(self, result: CellResult) -> None:
        with self._lock:
            self._steps.pop(result.id, None)
            self._finished += 1
            self._show_cells()
            if not self._status:
                self._out.line(f"{self._finished} of {self._total}  {result.status}  {result.id}")

    def _show_cells(self) -> None:
        active = [f"{cell}: {step}" for cell, step in self._steps.items() if step != "waiting"]
        self._show("\n  ".join([f"{self._finished} of {self._total} cells", *active]))

    def _show(self, text: str) -> None:
        if self._status:
            from rich.text import Text

            self._status.update(Text(printable(text)))
