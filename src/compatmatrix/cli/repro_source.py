"""What `repro` is to run: a recorded cell, a locked one that never ran here, or a freeze."""

import argparse
import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from compatmatrix.cli.records import open_run
from compatmatrix.config.load import Config
from compatmatrix.diagnose import repro
from compatmatrix.diagnose.recorded import job_from_record
from compatmatrix.errors import UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob, make_job
from compatmatrix.execute.selecting import selecting
from compatmatrix.files import write_whole
from compatmatrix.history.store import RunFolder, RunStore
from compatmatrix.locking.planning import make_plan
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.selection import C, Selection, check_matrices, matching
from compatmatrix.reports.layout import first
from compatmatrix.results.record import CellResult, Planned


class Source(msgspec.Struct, frozen=True):
    job: CellJob
    origin: str
    warnings: list[str]
    recorded: CellResult | None = None
    run: str | None = None
    strict: bool = False
    files: Path | None = None
    """What the failing tests left behind in that run."""


def load(arguments: argparse.Namespace, config: Config, engine: Engine) -> Source:
    if arguments.matrix:
        check_matrices([arguments.matrix], config.matrices)
    if arguments.freeze:
        return _from_freeze(arguments, config, engine)
    if arguments.source or not arguments.cell:
        with open_run(arguments, arguments.source) as (folder, store):
            cell = _choose(arguments, folder.load().cells)
            return _from_record(arguments, config, engine, folder, cell, trusted=store is not None)
    if found := _last_result(arguments, RunStore(config.root)):
        return _from_record(arguments, config, engine, *found, trusted=True)
    planned = _planned(arguments, config, engine)
    if (lock := engine.locks.current(planned)) is None:
        raise UsageError(
            f"{planned.id} is in no run recorded here, and has no current lock; run it with "
            "`compatmatrix run`, or name a bundle with --from"
        )
    job = selecting(make_job(config, planned, lock), arguments.pytest_args, config.root)
    return Source(job, "in no run here, so from its lock file", [])


def scratch_folder(config: Config, cell_id: str) -> Path:
    """A repeat is no run, and stays out of the history that triage and `--failed` read."""
    home = RunStore(config.root).state / "repro"
    write_whole(home / ".gitignore", "*\n")
    (home / cell_id).mkdir(exist_ok=True)
    return home / cell_id


def _from_record(
    arguments: argparse.Namespace,
    config: Config,
    engine: Engine,
    folder: RunFolder,
    cell: CellResult,
    trusted: bool,
) -> Source:
    run = folder.header().record
    job = replace(job_from_record(config, engine, cell, trusted), audit=run.audit and trusted)
    job, on_python = repro.on_recorded_python(job, engine, cell)
    job, on_arguments = repro.with_arguments(job, arguments.pytest_args, run, trusted, config.root)
    warnings = [*repro.differences(job, engine, run, cell), *on_python, *on_arguments]
    files = folder.cell_folder(cell.id) / "files"
    if files.is_dir() and not trusted:
        copy = scratch_folder(config, cell.id) / "bundle-files"
        shutil.rmtree(copy, ignore_errors=True)
        files = Path(shutil.copytree(files, copy))
    kept = files if files.is_dir() else None
    return Source(job, f"as in run {run.run}", warnings, cell, run.run, run.strict, kept)


def _from_freeze(arguments: argparse.Namespace, config: Config, engine: Engine) -> Source:
    from compatmatrix.config.freeze import read_freeze
    from compatmatrix.diagnose.freeze_cell import default_python, job_from_freeze

    if arguments.cell:
        cell = _planned(arguments, config, engine)
        like = Planned(cell.id, cell.matrix, cell.axes)
    elif arguments.matrix or len(config.default) == 1:
        like = Planned("", arguments.matrix or config.default[0], {})
    else:
        raise UsageError(
            "say whose tests to run on the freeze: name a cell, or with -m one of "
            + ", ".join(config.matrices)
        )
    python = arguments.python or default_python(config, engine, like)
    freeze = read_freeze(arguments.freeze, python)
    job, warnings = job_from_freeze(config, engine, like, freeze, python)
    return Source(
        selecting(job, arguments.pytest_args, config.root), f"from {arguments.freeze}", warnings
    )


def _planned(arguments: argparse.Namespace, config: Config, engine: Engine) -> Cell:
    selection = Selection((arguments.cell,), (arguments.matrix,) if arguments.matrix else ())
    return _only(make_plan(config, engine.resolver, engine.locks, selection).cells)


def _last_result(
    arguments: argparse.Namespace, store: RunStore
) -> tuple[RunFolder, CellResult] | None:
    for folder in store.newest_first():
        header = folder.header()
        cells = [cell for cell in header.planned if arguments.matrix in (None, cell.matrix)]
        try:
            cell = folder.cell(_only(matching(cells, arguments.cell)).id)
        except UsageError as error:
            if str(error).startswith("no cell matches"):
                continue
            raise
        if cell and cell.lock:
            return folder, cell
    return None


def _choose(arguments: argparse.Namespace, cells: Sequence[CellResult]) -> CellResult:
    cells = [cell for cell in cells if arguments.matrix in (None, cell.matrix)]
    if arguments.cell:
        return _only(matching(cells, arguments.cell))
    return _only([cell for cell in cells if cell.is_red] or cells)


def _only(cells: Sequence[C]) -> C:
    if not cells:
        raise UsageError("that run has no such cell; `compatmatrix show` lists its cells")
    if len(cells) > 1:
        listing = "".join(f"\n  {line}" for line in first([cell.id for cell in cells], 10))
        raise UsageError(f"`repro` runs one cell; name one of these:{listing}")
    return cells[0]
