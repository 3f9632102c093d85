"""Runs on disk, under `.compatmatrix/runs/` beside the matrix file.

RUN/run.json               the record without its cells, and the cells that were planned
RUN/cells/ID/result.json   written as each cell ends, so a killed run keeps what had finished
RUN/cells/ID/log.txt
RUN/cells/ID/files/        what failing tests left in their temp folders
RUN/cells/ID/.coverage     coverage.py's data
RUN/cells/ID/measured.json what the paths in that data mean
RUN/cells/ID/reports/      what pytest-cov and --junitxml wrote
RUN/artifacts/             only after `merge`: the artifacts that the bundles brought
"""

import datetime
import itertools
import logging
import os
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from compatmatrix.errors import UsageError, suggestion
from compatmatrix.files import write_whole
from compatmatrix.results.record import FORMAT, CellResult, Planned, Run

STATE_FOLDER = ".compatmatrix"
COVERAGE_DATA = ".coverage"
COVERAGE_NOTE = "measured.json"
REPORTS_FOLDER = "reports"
_PLACES = {"last": 0, "previous": 1}
# msgspec raises the last of these for bytes that are not text.
_UNREADABLE = (OSError, msgspec.DecodeError, UnicodeDecodeError)
_log = logging.getLogger(__name__)


class Header(msgspec.Struct, frozen=True):
    format: int
    record: Run
    planned: Sequence[Planned]


class _Versioned(msgspec.Struct):
    format: int


class RunFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def cell_folder(self, cell_id: str) -> Path:
        return self.path / "cells" / cell_id

    def write_header(self, run: Run, planned: Sequence[Planned]) -> None:
        header = Header(FORMAT, replace(run, cells=()), planned)
        write_whole(self.path / "run.json", msgspec.json.encode(header))

    def write_cell(self, cell: CellResult) -> None:
        write_whole(self.cell_folder(cell.id) / "result.json", msgspec.json.encode(cell))

    def header(self) -> Header:
        path = self.path / "run.json"
        try:
            content = path.read_bytes()
            if (found := msgspec.json.decode(content, type=_Versioned).format) > FORMAT:
                raise UsageError(
                    f"{path}: a run record of format {found}, and this compatmatrix reads up to "
                    f"format {FORMAT}; upgrade compatmatrix"
                )
            header = msgspec.json.decode(content, type=Header)
        except _UNREADABLE as error:
            raise UsageError(f"{path}: not a readable run record: {error}") from None
        if header.record.audit:  # Older records do not name their job.
            return replace(header, record=replace(header.record, job="audit"))
        return header

    def cell(self, cell_id: str) -> CellResult | None:
        """Return a cell's result, or None if the run never finished that cell."""
        path = self.cell_folder(cell_id) / "result.json"
        try:
            return msgspec.json.decode(path.read_bytes(), type=CellResult)
        except FileNotFoundError:
            return None
        except _UNREADABLE as error:
            raise UsageError(f"{path}: not a readable result: {error}") from None

    def log(self, cell_id: str) -> str:
        path = self.cell_folder(cell_id) / "log.txt"
        return path.read_text(encoding="utf-8", errors="replace") if path.is_file() else ""

    def load(self) -> Run:
        header = self.header()
        cells = tuple(self.cell(cell.id) or unfinished(cell) for cell in header.planned)
        return replace(header.record, cells=cells)


class _PastRun(RunFolder):
    """A run that is read as history, where a damaged result counts as none."""

    def __init__(self, path: Path, leave_out: Callable[[UsageError], None]) -> None:
        super().__init__(path)
        self._leave_out = leave_out

    def cell(self, cell_id: str) -> CellResult | None:
        try:
            return super().cell(cell_id)
        except UsageError as error:
            self._leave_out(error)
            return None


class RunStore:
    def __init__(self, root: Path, warn: Callable[[str], object] = _log.warning) -> None:
        """`warn` is told, once each, of the damaged records that the history leaves out."""
        self.root = root
        self.state = root / STATE_FOLDER
        self._runs = self.state / "runs"
        self._warn = warn
        self._warnings: set[str] = set()

    def make_state_folder(self) -> None:
        if not (self.state / ".gitignore").exists():
            write_whole(self.state / ".gitignore", "*\n")

    def create(self) -> RunFolder:
        """Return the folder for a new run. Its id sorts after those of earlier runs."""
        self._runs.mkdir(parents=True, exist_ok=True)
        self.make_state_folder()
        now = datetime.datetime.now(datetime.UTC)
        name = f"{now:%Y%m%d-%H%M%S}-{now.microsecond:06}{os.urandom(1).hex()}"
        return RunFolder(self._runs / name)

    def ids(self) -> list[str]:
        """Return the ids of all recorded runs, the oldest first."""
        return sorted(path.parent.name for path in self._runs.glob("*/run.json"))

    def folder(self, run_id: str) -> RunFolder:
        return RunFolder(self._runs / run_id)

    def newest_first(self, before: str | None = None) -> Iterator[RunFolder]:
        """Yield the history, less damaged records.

        Audits are no part of it: they run hidden tests, and so say nothing of how a cell stands.
        """
        for run_id in reversed(self.ids()):
            if before is not None and run_id >= before:
                continue
            folder = _PastRun(self._runs / run_id, self._leave_out)
            try:
                is_audit = folder.header().record.audit
            except UsageError as error:
                self._leave_out(error)
                continue
            if not is_audit:
                yield folder

    def _leave_out(self, error: UsageError) -> None:
        warning = f"left out of the history: {error}"
        if warning not in self._warnings:
            self._warnings.add(warning)
            self._warn(warning)

    def find(self, name: str | None = None) -> RunFolder:
        """Return a run by any unique part of its id, or "last" (the default), or "previous"."""
        name = name or "last"
        ids = self.ids()
        found = [run_id for run_id in ids if name in run_id]
        if name in _PLACES:
            # Here damage is an error, since an older run must not pass for the one that is meant.
            folders = (RunFolder(self._runs / run_id) for run_id in reversed(ids))
            runs = (folder for folder in folders if not folder.header().record.audit)
            latest = itertools.islice(runs, _PLACES[name], _PLACES[name] + 1)
            found = [folder.path.name for folder in latest]
        if not found and (not ids or name == "last"):
            raise UsageError("no run is recorded here yet; start with `compatmatrix run`")
        if len(found) != 1:
            how_many = "several runs match" if found else "no run matches"
            advice = suggestion(name, reversed(found or ids), "runs")
            raise UsageError(f"{how_many} {name!r}; {advice}")
        return RunFolder(self._runs / found[0])


def unfinished(cell: Planned, message: str = "the run ended before this cell did") -> CellResult:
    return CellResult(
        id=cell.id,
        matrix=cell.matrix,
        axes=cell.axes,
        producer=cell.producer,
        producer_axes=cell.producer_axes,
        status="cancelled",
        message=message,
    )
