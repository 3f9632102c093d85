"""What `on_event` is told while a job runs. Each event prints as one readable line."""

import contextlib
from collections.abc import Callable, Sequence
from typing import Self

import msgspec

from compatmatrix.diagnose.bisect.answer import Probe
from compatmatrix.results.record import CellResult, Planned, Run
from compatmatrix.words import abbreviate, counted


class Note(msgspec.Struct, frozen=True):
    """A line of text about the job as a whole."""

    text: str

    def __str__(self) -> str:
        return self.text


class CellProgress(msgspec.Struct, frozen=True):
    """A cell has begun a step, such as "installing" or "test 3 of 20"."""

    cell: str
    doing: str

    def __str__(self) -> str:
        return f"{self.cell}: {self.doing}"


class CellFinished(msgspec.Struct, frozen=True):
    result: CellResult

    def __str__(self) -> str:
        return f"{self.result.id}: {self.result.status} ({self.result.message})"


class Probed(msgspec.Struct, frozen=True):
    """`bisect` or `bounds` has tried one set of versions."""

    probe: Probe

    def __str__(self) -> str:
        pins = [f"{name} {version or 'absent'}" for name, version in self.probe.changes.items()]
        return f"{self.probe.verdict}: {', '.join(pins) or 'the lock as it is'}"


class Edited(msgspec.Struct, frozen=True):
    """`watch` has seen an edit. Every result so far is outdated, and another run follows."""

    paths: tuple[str, ...]

    def __str__(self) -> str:
        return f"edited {abbreviate(self.paths, limit=3)}"


class RunFinished(msgspec.Struct, frozen=True):
    """`watch` has recorded a run of the files as they are."""

    run: Run

    def __str__(self) -> str:
        return f"{self.run.status}: run {self.run.run}"


Event = Note | CellProgress | CellFinished | Probed | Edited | RunFinished


class EventObserver:
    """The observer of any job. It turns each call into an event."""

    def __init__(self, send: Callable[[Event], object]) -> None:
        self._send = send

    def note(self, text: str) -> None:
        self._send(Note(text))

    def doing(self, text: str) -> None:
        self._send(Note(text))

    def watching(self, cell_count: int) -> contextlib.nullcontext[Self]:
        return contextlib.nullcontext(self)

    def progress(self, cell_id: str, doing: str) -> None:
        self._send(CellProgress(cell_id, doing))

    def finished(self, result: CellResult) -> None:
        self._send(CellFinished(result))

    def probed(self, number: int, probe: Probe) -> None:
        self._send(Probed(probe))

    def repeated(self, probe: Probe) -> None:
        self._send(Probed(probe))

    def edited(self, paths: Sequence[str]) -> None:
        self._send(Edited(tuple(paths)))

    def started(self, cells: Sequence[Planned]) -> None:
        self.note(f"running {counted(len(cells), 'cell')}")

    def failed_early(self, result: CellResult) -> None:
        self._send(CellFinished(result))

    def ended(self, run: Run) -> None:
        self._send(RunFinished(run))

    def broken(self, message: str) -> None:
        self.note(f"error: {message}")
