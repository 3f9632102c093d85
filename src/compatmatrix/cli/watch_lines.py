"""`watch` in a log: each run as `run` prints it, and a line for each edit."""

import contextlib
from collections.abc import Sequence

from compatmatrix.history.store import RunStore
from compatmatrix.reports.progress import Progress
from compatmatrix.reports.terminal import print_run
from compatmatrix.reports.text import STYLES, Printer
from compatmatrix.results.causes import short_headline
from compatmatrix.results.record import RED_OUTCOMES, CellResult, Planned, Run
from compatmatrix.words import abbreviate, counted

_WAITING = "waiting for an edit"


class WatchLines:
    def __init__(self, out: Printer, store: RunStore) -> None:
        self._out = out
        self._store = store
        self._open = contextlib.ExitStack()
        self._progress = Progress(out, 0)

    def close(self) -> None:
        self._open.close()

    def note(self, text: str) -> None:
        self._out.line((text, "dim"))

    def edited(self, paths: Sequence[str]) -> None:
        self.close()
        self._out.line()
        self._out.line(f"edited {abbreviate(paths, limit=3)}; the results above are outdated")

    def started(self, cells: Sequence[Planned]) -> None:
        self._out.line(f"running {counted(len(cells), 'cell')}")
        self._progress = self._open.enter_context(Progress(self._out, len(cells)))

    def progress(self, cell_id: str, doing: str) -> None:
        self._progress.progress(cell_id, doing)

    def failed_early(self, result: CellResult) -> None:
        test = next(test for test in result.tests if test.outcome in RED_OUTCOMES)
        what = f"  first look: {test.id}: {short_headline(test)[:200]}"
        self._out.line(("failing", STYLES["failed"]), "    ", result.id, what)

    def finished(self, result: CellResult) -> None:
        self._progress.finished(result)

    def ended(self, run: Run) -> None:
        self.close()
        print_run(self._out, run, self._store)
        self.note(_WAITING)

    def broken(self, message: str) -> None:
        self.close()
        self._out.line(("error: ", "bold red"), message)
        self.note(_WAITING)
