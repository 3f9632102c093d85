"""Which cells of a run have coverage data, and why each of the others has none."""

from pathlib import Path

import msgspec

from compatmatrix.history.coverage_data import CoverageNote, data_files, read_note
from compatmatrix.history.store import RunFolder
from compatmatrix.results.record import CellResult, Run
from compatmatrix.words import abbreviate


class MeasuredCell(msgspec.Struct, frozen=True):
    result: CellResult
    note: CoverageNote
    data: list[Path]


class MissingCell(msgspec.Struct, frozen=True):
    cell: str
    reason: str
    expected: bool
    """The cell should have had data, so the total is not that of the whole run."""


def sort_cells(run: Run, folder: RunFolder) -> tuple[list[MeasuredCell], list[MissingCell]]:
    """Return the cells that have data and those that have none. Every cell is in one list."""
    measured = []
    missing = []
    for result in run.cells:
        found = _look_at(result, folder.cell_folder(result.id))
        if isinstance(found, MeasuredCell):
            measured.append(found)
        else:
            missing.append(found)
    here = {result.id for result in run.cells}
    for planned in run.shard.cells if run.shard else ():
        if planned.id not in here:
            reason = "in another shard; `merge` the bundles first"
            missing.append(MissingCell(planned.id, reason, expected=True))
    return measured, missing


def _look_at(result: CellResult, folder: Path) -> MeasuredCell | MissingCell:
    note = read_note(folder)
    files = data_files(folder)
    if note is None and files:
        return MissingCell(result.id, "recorded by an older compatmatrix", expected=True)
    if note is None:
        return _unmeasured(result)
    if not note.data or not files.keys() >= set(note.data):
        reason = "its data was not written, or is gone or damaged"
        return MissingCell(result.id, reason, expected=not (result.is_red and result.allowed))
    return MeasuredCell(result, note, [files[digest] for digest in note.data])


def _unmeasured(result: CellResult) -> MissingCell:
    if result.status in ("error", "cancelled"):
        reason = f"{result.status}: {result.message}"
        return MissingCell(result.id, reason, expected=not result.allowed)
    if result.stage != "test":
        return MissingCell(result.id, f"{result.status} before its tests", expected=False)
    return MissingCell(result.id, "did not measure coverage", expected=False)


def doubts_about(measured: list[MeasuredCell]) -> list[str]:
    """Return a warning for each way in which cells may have covered less than they usually do."""
    results = [cell.result for cell in measured]
    kinds = {
        "only some tests were selected in": [cell for cell in results if cell.partial],
        "the run was not green in": [
            cell for cell in results if cell.is_red or cell.status == "cancelled"
        ],
        "a process died, and what it had measured was lost, in": list(filter(_died, results)),
    }
    return [
        f"{kind} {abbreviate([cell.id for cell in cells], limit=5)}"
        for kind, cells in kinds.items()
        if cells
    ]


def _died(result: CellResult) -> bool:
    return any(test.outcome in ("crashed", "timeout") for test in result.tests)
