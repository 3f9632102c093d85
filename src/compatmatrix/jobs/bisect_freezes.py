"""Reads the two ends of `bisect --good-freeze A --bad-freeze B`."""

from pathlib import Path

from compatmatrix.config.freeze import Freeze, read_freeze
from compatmatrix.config.load import Config
from compatmatrix.diagnose.bisect.freezes import Side
from compatmatrix.diagnose.bisect.prober import Observer
from compatmatrix.diagnose.bisect.start import choose_cell, starting_point
from compatmatrix.diagnose.freeze_cell import (
    default_python,
    job_from_freeze,
    like_cell,
    like_matrix,
)
from compatmatrix.errors import NoVerdictError, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.selection import Selection, check_matrices


def sides(
    config: Config,
    engine: Engine,
    selection: Selection,
    files: tuple[str | None, str | None],
    given_python: str | None,
    observer: Observer,
) -> tuple[Side, Side, tuple[CellJob, ...]]:
    """Return the good end, the bad end, and the producers that both consume.

    Where only one list is given, the other is a cell's lock.
    """
    cell: Cell | None
    if selection.ids or selection.where or not all(files):
        cell = choose_cell(config, engine, selection, None, None)
        like = like_cell(cell)
    else:
        like, cell = like_matrix(config, engine, _only_matrix(selection, config))
    python = given_python or default_python(config, engine, like)

    def side(file: str | None) -> Side:
        if file:
            name = file
            freeze = read_freeze(Path(file), python)
        else:
            assert cell is not None
            name = f"the lock of {cell.id}"
            freeze = _freeze_of(config, engine, cell)
        job, notes = job_from_freeze(config, engine, like, freeze, python)
        for note in notes:
            observer.note(f"{name}: {note}")
        return Side(name, job)

    producers = starting_point(config, engine, cell).producers if cell and cell.producer else ()
    return side(files[0]), side(files[1]), producers


def _only_matrix(selection: Selection, config: Config) -> str:
    check_matrices(selection.matrices, config.matrices)
    matrices = selection.matrices or config.default
    if len(matrices) != 1:
        raise UsageError(
            "say whose tests to run on the lists: name a cell, or with -m one of "
            + ", ".join(config.matrices)
        )
    return matrices[0]


def _freeze_of(config: Config, engine: Engine, cell: Cell) -> Freeze:
    lock = starting_point(config, engine, cell).job.lock
    if lock.conflict:
        raise NoVerdictError(f"{cell.id} has no lock to test: {lock.conflict}")
    return Freeze(pins=dict(lock.pins), urls=dict(lock.urls))
