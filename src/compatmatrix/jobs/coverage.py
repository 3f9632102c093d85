"""The `coverage` job: one data file and one table for all the cells of a run."""

import os
import re
from pathlib import Path
from typing import Literal

import msgspec

from compatmatrix.builds.sources import remember_reports
from compatmatrix.builds.wheels import Wheel
from compatmatrix.config.load import Config
from compatmatrix.diagnose.producers import todays_lock
from compatmatrix.errors import ExitCode, NoVerdictError, UsageError
from compatmatrix.execute.coverage_report import Combined, FileCoverage, Part, Request, combine
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob, make_job
from compatmatrix.files import relative_path, write_whole
from compatmatrix.history.store import RunStore
from compatmatrix.jobs.coverage_cells import MeasuredCell, MissingCell, doubts_about, sort_cells
from compatmatrix.jobs.coverage_paths import CheckoutPaths, sources_of_installed
from compatmatrix.jobs.destinations import check_writable, save
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.locking.planning import make_plan
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.selection import Selection
from compatmatrix.results.record import EXIT_CODES
from compatmatrix.words import abbreviate

Status = Literal["passed", "failed", "error"]


class CoverageOptions(msgspec.Struct, frozen=True, kw_only=True):
    """The options of `compatmatrix coverage`, whose --help says what each does."""

    run: str | None = None
    fail_under: float | None = None
    xml: Path | None = None


class Coverage(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    run: str
    status: Status
    """It is "failed" if the total is too low, and "error" if data that was expected is missing."""
    percent: float
    fail_under: float
    files: list[FileCoverage]
    table: str
    """coverage.py's own report."""
    cells: list[str]
    """The cells whose data was combined."""
    missing: list[MissingCell]
    outside: list[str]
    """The measured files that do not count, since the checkout has no source for them."""
    reported_by: str
    """The cell whose coverage.py made the report."""
    data_file: str
    xml: str | None
    warnings: list[str]

    @property
    def exit_code(self) -> ExitCode:
        return EXIT_CODES[self.status]


def coverage(invocation: Invocation, options: CoverageOptions) -> Coverage:
    _check(options)
    config = invocation.config()
    outputs = [options.xml] if options.xml else []
    with invocation.open_run(options.run) as (folder, _), invocation.engine(outputs) as engine:
        run = folder.load()
        measured, missing = sort_cells(run, folder)
        _require_data(run.run, measured, missing)
        cells = _todays_cells(config, engine, measured)
        reporter, on_reporter = _reporter(config, engine, cells)
        parts, outside = _in_the_checkout(run.run, measured, _wheels(engine, cells), engine)
        settings, on_settings = _settings(measured, config.root)
        request = Request(parts, settings, options.fail_under, wants_xml=bool(options.xml))
        combined = combine(engine, reporter, request)
    _write(combined, options.xml, config.root)
    answer = combined.answer
    return Coverage(
        run=run.run,
        status=_status(missing, answer.is_too_low),
        percent=answer.percent,
        fail_under=answer.fail_under,
        files=combined.files,
        table=answer.table,
        cells=[cell.result.id for cell in measured],
        missing=missing,
        outside=outside,
        reported_by=reporter.cell.id,
        data_file=relative_path(answer.data_file),
        xml=str(options.xml) if options.xml else None,
        warnings=[
            *doubts_about(measured),
            *on_reporter,
            *on_settings,
            *dict.fromkeys(answer.warnings),
        ],
    )


def _check(options: CoverageOptions) -> None:
    if options.fail_under is not None and not 0 <= options.fail_under <= 100:
        raise UsageError(f"--fail-under {options.fail_under:g}: give a percentage from 0 to 100")
    if options.xml:
        check_writable("--xml", options.xml)


def _require_data(run_id: str, measured: list[MeasuredCell], missing: list[MissingCell]) -> None:
    if measured:
        return
    if lost := [f"{cell.cell}: {cell.reason}" for cell in missing if cell.expected]:
        listing = abbreviate(lost, limit=10, separator="\n  ")
        raise NoVerdictError(f"no cell of run {run_id} has coverage data:\n  {listing}")
    raise UsageError(
        f"no cell of run {run_id} measured coverage; add pytest-cov to `deps`, and run again "
        "with `compatmatrix run -- --cov=PACKAGE`"
    )


def _todays_cells(config: Config, engine: Engine, measured: list[MeasuredCell]) -> list[Cell]:
    """Return the cells of the matrices that measured, the fittest to make the report first.

    They come from the matrix file and not from the record, so a bundle has nothing installed.
    """
    names = dict.fromkeys(cell.result.matrix for cell in measured)
    matrices = tuple(name for name in names if name in config.matrices)
    if not matrices:
        raise UsageError(
            f"{relative_path(config.path)} has none of the matrices that measured coverage "
            f"({', '.join(names)}); use the checkout that the run tested"
        )
    cells = make_plan(config, engine.resolver, engine.locks, Selection(matrices=matrices)).selected
    ids = {cell.result.id for cell in measured}

    def fitness(cell: Cell) -> tuple[bool, list[int]]:
        return cell.id in ids, [int(number) for number in re.findall(r"\d+", cell.spec.python)]

    return sorted(cells, key=fitness, reverse=True)


def _reporter(config: Config, engine: Engine, cells: list[Cell]) -> tuple[CellJob, list[str]]:
    """Return the first cell that has coverage.py and whose Python can be had, and warnings."""
    absent: dict[str, NoVerdictError] = {}
    for cell in cells:
        try:
            engine.interpreters.get(cell.spec.python)
        except NoVerdictError as error:
            absent[cell.spec.python] = error
            continue
        lock = todays_lock(engine, cell)
        if "coverage" in lock.pins:
            warnings = [
                f"Python {python} is not here, so {lock.python} read the sources"
                for python in absent
            ]
            return make_job(config, cell, lock), warnings
    if absent:
        raise next(iter(absent.values()))
    raise UsageError("no cell has coverage.py any more; add pytest-cov or coverage to `deps`")


def _wheels(engine: Engine, cells: list[Cell]) -> list[Wheel]:
    """Return today's wheels of the user's own packages, one for each folder."""
    by_locals = {cell.spec.locals: cell for cell in reversed(cells)}
    wheels = {}
    for cell in by_locals.values():
        for wheel in engine.packages.wheels(cell.spec, engine.locks.nearest(cell)):
            wheels[wheel.local.path] = wheel
    return list(wheels.values())


def _in_the_checkout(
    run_id: str, measured: list[MeasuredCell], wheels: list[Wheel], engine: Engine
) -> tuple[list[Part], list[str]]:
    """Return the data files with their paths in the checkout, and the files that have none."""
    installed = {name for cell in measured for name in cell.note.installed}
    checkout = CheckoutPaths(engine.root, sources_of_installed(installed, wheels, engine.scanner))
    parts = []
    for cell in measured:
        paths = checkout.of(cell.note)
        parts += [Part(cell.result.id, str(data), paths) for data in cell.data]
    if checkout.changed:
        listing = abbreviate(sorted(checkout.changed), limit=10, separator="\n  ")
        raise NoVerdictError(
            f"these files were edited or removed during or since run {run_id}, so its line "
            f"numbers do not fit them; run again, or use the checkout that it tested:\n  {listing}"
        )
    outside = sorted(checkout.outside)
    if not any(part.paths for part in parts):
        others = f", only {abbreviate(outside, limit=3)}" if outside else ""
        raise UsageError(
            f"run {run_id} measured no file of this checkout{others}; "
            "give `--cov` the name of your package"
        )
    return parts, outside


def _settings(measured: list[MeasuredCell], root: Path) -> tuple[str | None, list[str]]:
    """Return the file that the cells gave to `--cov-config`, and warnings."""
    names = list(dict.fromkeys(cell.note.settings for cell in measured if cell.note.settings))
    if not names or os.environ.get("COVERAGE_RCFILE"):
        return None, []
    first, *others = names
    if not (root / first).is_file():
        raise UsageError(f"the run had its coverage settings in {first}, which is not here")
    warnings = [f"the report has the settings of {first}, not of {other}" for other in others]
    return str(root / first), warnings


def _write(combined: Combined, xml: Path | None, root: Path) -> None:
    data_file = Path(combined.answer.data_file).resolve()
    write_whole(data_file, combined.data)
    written = [data_file]
    if xml:
        save(xml, combined.xml)
        written.append(xml.resolve())
    RunStore(root).make_state_folder()
    remember_reports(root, written)  # Or they would count as edits, and no pass would be reused.


def _status(missing: list[MissingCell], is_too_low: bool) -> Status:
    if any(cell.expected for cell in missing):
        return "error"
    return "failed" if is_too_low else "passed"
