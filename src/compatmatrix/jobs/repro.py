"""The `repro` job: run one recorded cell again in the foreground, or open a shell in it."""

import shutil
from pathlib import Path
from typing import Protocol

import msgspec
from msgspec.structs import replace

from compatmatrix.config import values
from compatmatrix.config.load import Config
from compatmatrix.diagnose.producers import artifact_paths, content_changes
from compatmatrix.diagnose.repro import reproduced
from compatmatrix.errors import CancelledError, ExitCode, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import supplied
from compatmatrix.execute.shell import run_shell
from compatmatrix.jobs import repro_source
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.jobs.one_cell import scratch_folder
from compatmatrix.jobs.repro_source import ReproOptions, Source
from compatmatrix.processes.interrupts import interruptible
from compatmatrix.results.record import EXIT_CODES, CellResult, RunStatus
from compatmatrix.results.verdicts import run_status, strictly


class Repro(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    run: str | None
    """The recorded run that the cell was taken from."""
    status: RunStatus
    reproduced: bool | None
    """Whether the recorded failure came back. It is None where no failure was recorded."""
    warnings: list[str]
    cells: list[CellResult]

    @property
    def exit_code(self) -> ExitCode:
        return EXIT_CODES[self.status]


class ReproObserver(Protocol):
    def starting(self, source: Source, folder: Path) -> None:
        """Hear what is about to run, and where its log and files will be."""

    def progress(self, doing: str) -> None: ...

    def producing(self, cell_id: str) -> None: ...

    def produced(self, result: CellResult, folder: Path, warnings: list[str]) -> None:
        """Hear how a producer ended, and how its artifacts differ from the recorded ones."""

    def shell_is_ready(self, artifacts: dict[str, Path]) -> None: ...


def repro(invocation: Invocation, options: ReproOptions, observer: ReproObserver) -> Repro:
    _check(options)
    with invocation.engine() as engine:
        source, folder = _start(invocation, engine, options, observer)
        shutil.rmtree(folder / "files", ignore_errors=True)
        with interruptible(engine.cancel):
            result = engine.cell_runner.run(source.job, folder, observer.progress)
    if source.strict:
        result = strictly(result)
    came_back = reproduced(source.job, source.recorded, result) if source.recorded else None
    # The user asked for this very cell, so it counts even where its failure is allowed.
    status = run_status([replace(result, allowed=False)], result.status == "cancelled")
    return Repro(
        run=source.run,
        status=status,
        reproduced=came_back,
        warnings=source.warnings,
        cells=[result],
    )


def open_shell(invocation: Invocation, options: ReproOptions, observer: ReproObserver) -> ExitCode:
    """Give the user a shell in a copy of the cell's environment, until they leave it."""
    _check(options)
    with invocation.engine() as engine:
        source, folder = _start(invocation, engine, options, observer)
        paths = artifact_paths(source.job, engine.cell_runner.artifacts)
        code = run_shell(
            source.job, engine.cell_runner, folder, lambda: observer.shell_is_ready(paths)
        )
    return ExitCode.FAILED if code else ExitCode.OK


def _start(
    invocation: Invocation, engine: Engine, options: ReproOptions, observer: ReproObserver
) -> tuple[Source, Path]:
    config = invocation.config()
    source = repro_source.load(invocation, options, config, engine)
    source = replace(source, job=replace(source.job, foreground=True))
    folder = scratch_folder(config, source.job.cell.id)
    observer.starting(source, folder)
    with interruptible(engine.cancel):
        return _with_supply(source, config, engine, observer), folder


def _with_supply(source: Source, config: Config, engine: Engine, observer: ReproObserver) -> Source:
    """Run the producers that must run, and give a pair what the last of them made."""
    producer = source.production.kept
    warnings = list(source.warnings)
    for rerun in source.production.reruns:
        job = supplied(rerun.job, producer) if producer else rerun.job
        folder = scratch_folder(config, job.cell.id)
        shutil.rmtree(folder / "files", ignore_errors=True)
        observer.producing(job.cell.id)
        producer = engine.cell_runner.run(job, folder, observer.progress)
        if producer.status == "cancelled":
            raise CancelledError("interrupted")
        changes = content_changes(rerun.recorded, producer) if rerun.recorded else []
        observer.produced(producer, folder, changes)
        warnings += changes
    if producer is None:
        return source
    return replace(source, job=supplied(source.job, producer), warnings=warnings)


def _check(options: ReproOptions) -> None:
    if options.freeze and options.source:
        raise UsageError("--freeze and --from both say which packages to install; give one")
    if options.python is None:
        return
    if not options.freeze:
        raise UsageError("--python goes with --freeze; a recorded cell has its own Python")
    try:
        values.python_version(options.python)
    except ValueError as error:
        raise UsageError(f"--python: {error}") from None
