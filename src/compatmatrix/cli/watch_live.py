"""`watch` in a terminal: one screen, which is drawn again as things change."""

import contextlib
import signal
import sys
import threading
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.live import Live
from rich.text import Text

from compatmatrix.reports.text import Printer
from compatmatrix.reports.watch_screen import WatchScreen
from compatmatrix.results.record import CellResult, Planned, Run

_FRAME_SECONDS = 0.25
"""Drawing takes a core from the cells. So only an edit or a verdict is drawn sooner than this."""


class WatchLive:
    def __init__(self, out: Printer) -> None:
        self._console = Console(file=out.stream, force_terminal=True)
        self._live = Live(console=self._console, screen=True, auto_refresh=False)
        self._screen = WatchScreen()
        self._lock = threading.Lock()
        self._hurry = threading.Event()
        self._is_drawn = False
        self._is_closed = False
        self._is_suspending = False
        if sys.platform != "win32":
            self._earlier_handler = signal.signal(signal.SIGTSTP, self._on_ctrl_z)
        self._painter = threading.Thread(target=self._keep_drawing, name="painter", daemon=True)
        self._painter.start()

    def close(self) -> None:
        self._is_closed = True
        self._hurry.set()
        self._painter.join()
        if sys.platform != "win32":
            signal.signal(signal.SIGTSTP, self._earlier_handler)

    def note(self, text: str) -> None:
        with self._changing() as screen:
            screen.note(text)

    def edited(self, paths: Sequence[str]) -> None:
        with self._changing(hurry=True) as screen:
            screen.edited(paths)

    def started(self, cells: Sequence[Planned]) -> None:
        with self._changing() as screen:
            screen.started(cells)

    def progress(self, cell_id: str, doing: str) -> None:
        with self._changing() as screen:
            screen.progress(cell_id, doing)

    def failed_early(self, result: CellResult) -> None:
        with self._changing() as screen:
            screen.failed_early(result)

    def finished(self, result: CellResult) -> None:
        with self._changing() as screen:
            screen.finished(result)

    def ended(self, run: Run) -> None:
        with self._changing(hurry=True) as screen:
            screen.ended(run)

    def broken(self, message: str) -> None:
        with self._changing(hurry=True) as screen:
            screen.broken(message)

    @contextlib.contextmanager
    def _changing(self, hurry: bool = False) -> Iterator[WatchScreen]:
        with self._lock:
            yield self._screen
            self._is_drawn = False
        if hurry:
            self._hurry.set()

    def _keep_drawing(self) -> None:
        size = None
        with contextlib.suppress(OSError), self._live:  # The terminal may have been closed.
            while not self._is_closed:
                if self._is_suspending:
                    self._suspend()
                if self._screen.is_busy or not self._is_drawn or size != self._console.size:
                    size = self._console.size
                    self._draw(size.height)
                self._hurry.wait(_FRAME_SECONDS)
                self._hurry.clear()

    def _draw(self, height: int) -> None:
        with self._lock:
            lines = self._screen.lines(height)
            self._is_drawn = True
        text = Text.from_ansi("\n".join(lines), no_wrap=True, overflow="ellipsis")
        self._live.update(text, refresh=True)

    def _on_ctrl_z(self, *_: object) -> None:
        self._is_suspending = True

    def _suspend(self) -> None:
        """Give the shell its screen and cursor back until the process is continued."""
        if sys.platform != "win32":
            self._is_suspending = False
            self._live.stop()
            signal.raise_signal(signal.SIGSTOP)
            self._live.start()
            self._is_drawn = False
