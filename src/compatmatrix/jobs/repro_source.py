"""What `repro` is to run: a recorded cell, a locked one that never ran here, or a freeze."""

import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from compatmatrix.config.load import Config
from compatmatrix.diagnose import repro
from compatmatrix.diagnose.producers import (
    Production,
    Trust,
    recorded_production,
    todays_lock,
    unrecorded_production,
    without_starved_pairs,
)
from compatmatrix.diagnose.recorded import job_from_record, with_recorded_producers
from compatmatrix.errors import NoSuchCellError, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob, make_job
from compatmatrix.execute.selecting import selecting
from compatmatrix.history.queries import last_result, results_where
from compatmatrix.history.store import RunFolder, RunStore
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.jobs.one_cell import only, planned_cell, scratch_folder
from compatmatrix.plan.cells import Cell, with_producers
from compatmatrix.plan.selection import C, Selection, check_matrices, matching
from compatmatrix.results.record import CellResult, Planned


class ReproOptions(msgspec.Struct, frozen=True, kw_only=True):
    """The options of `compatmatrix repro`, whose --help says what each does."""

    cell: str | None = None
    matrix: str | None = None
    pytest_args: tuple[str, ...] = ()
    source: str | None = None
    freeze: Path | None = None
    python: str | None = None
    trust_artifacts: bool = False


class Source(msgspec.Struct, frozen=True):
    job: CellJob
    origin: str
    """Where the packages come from, in words."""
    warnings: list[str]
    recorded: CellResult | None = None
    run: str | None = None
    strict: bool = False
    files: Path | None = None
    """What the failing tests left behind in that run."""
    production: Production = Production()


def load(invocation: Invocation, options: ReproOptions, config: Config, engine: Engine) -> Source:
    if options.matrix:
        check_matrices([options.matrix], config.matrices)
    if options.freeze:
        return _from_freeze(options, options.freeze, config, engine)
    if options.source or not options.cell:
        with invocation.open_run(options.source, options.trust_artifacts) as (folder, store):
            cell = _choose(options, folder.load().cells)
            return _from_record(options, config, engine, folder, cell, trusted=store is not None)
    if found := _last_result(options, RunStore(config.root)):
        return _from_record(options, config, engine, *found, trusted=True)
    planned = _planned(options, config, engine)
    for needed in with_producers([planned]):
        if engine.locks.current(needed) is None:
            whose = "" if needed is planned else f"its producer {needed.id} "
            raise UsageError(
                f"{planned.id} is in no run recorded here, and {whose}has no current lock; run it "
                "with `compatmatrix run`, or name a bundle with --from"
            )
    job = make_job(config, planned, todays_lock(engine, planned))
    job = selecting(job, options.pytest_args, config.root)
    production = unrecorded_production(config, engine, planned)
    return Source(job, "in no run here, so from its lock file", [], production=production)


def _from_record(
    options: ReproOptions,
    config: Config,
    engine: Engine,
    folder: RunFolder,
    cell: CellResult,
    trusted: bool,
) -> Source:
    run = folder.header().record
    record = with_recorded_producers(config, folder, cell)
    job = replace(job_from_record(config, engine, record, trusted), audit=run.audit and trusted)
    job, on_python = repro.on_recorded_python(job, engine, cell)
    job, on_arguments = repro.with_arguments(job, options.pytest_args, run, trusted, config.root)
    warnings = [*repro.differences(job, engine, run, cell), *on_python, *on_arguments]
    files = folder.cell_folder(cell.id) / "files"
    if files.is_dir() and not trusted:
        copy = scratch_folder(config, cell.id) / "bundle-files"
        shutil.rmtree(copy, ignore_errors=True)
        files = Path(shutil.copytree(files, copy))
    kept = files if files.is_dir() else None
    trust = Trust(record=trusted, artifacts=options.trust_artifacts)
    production = recorded_production(config, engine, folder, record, trust)
    warnings += production.warnings
    origin = f"as in run {run.run}"
    return Source(job, origin, warnings, cell, run.run, run.strict, kept, production)


def _from_freeze(options: ReproOptions, path: Path, config: Config, engine: Engine) -> Source:
    from compatmatrix.config.freeze import read_freeze
    from compatmatrix.diagnose.freeze_cell import (
        default_python,
        job_from_freeze,
        like_cell,
        like_matrix,
    )

    cell: Cell | None
    if options.cell:
        cell = _planned(options, config, engine)
        like = like_cell(cell)
    elif options.matrix or len(config.default) == 1:
        like, cell = like_matrix(config, engine, options.matrix or config.default[0])
    else:
        raise UsageError(
            "say whose tests to run on the freeze: name a cell, or with -m one of "
            + ", ".join(config.matrices)
        )
    python = options.python or default_python(config, engine, like)
    freeze = read_freeze(path, python)
    job, warnings = job_from_freeze(config, engine, like, freeze, python)
    job = selecting(job, options.pytest_args, config.root)
    production = _production(options, config, engine, cell) if cell else Production()
    return Source(job, f"from {path}", [*warnings, *production.warnings], production=production)


def _production(options: ReproOptions, config: Config, engine: Engine, cell: Cell) -> Production:
    """Return the way to the artifacts that a cell had when it last ran, or else to new ones."""
    found = last_result(RunStore(config.root), cell.id) if cell.producer else None
    if found is None:
        return unrecorded_production(config, engine, cell)
    folder, result = found
    record = with_recorded_producers(config, folder, result)
    trust = Trust(record=True, artifacts=options.trust_artifacts)
    return recorded_production(config, engine, folder, record, trust)


def _planned(options: ReproOptions, config: Config, engine: Engine) -> Cell:
    matrices = (options.matrix,) if options.matrix else ()
    selection = Selection((options.cell or "",), matrices)
    return planned_cell(config, engine, selection, "repro")


def _last_result(options: ReproOptions, store: RunStore) -> tuple[RunFolder, CellResult] | None:
    """Return the newest result of the named cell that has a lock, and the run that it is in."""

    def named_cell(planned: Sequence[Planned]) -> list[Planned]:
        cells = [cell for cell in planned if options.matrix in (None, cell.matrix)]
        try:
            return [_only(matching(cells, options.cell or ""))]
        except NoSuchCellError:
            return []

    for folder, result in results_where(store, named_cell):
        if result.lock:
            return folder, result
    return None


def _choose(options: ReproOptions, cells: Sequence[CellResult]) -> CellResult:
    cells = [cell for cell in cells if options.matrix in (None, cell.matrix)]
    if options.cell:
        return _only(matching(cells, options.cell))
    return _only(without_starved_pairs([cell for cell in cells if cell.is_red]) or cells)


def _only(cells: Sequence[C]) -> C:
    if not cells:
        raise UsageError("that run has no such cell; `compatmatrix show` lists its cells")
    return only(cells, "repro")
