"""The `repro` job: run one recorded cell again in the foreground, or open a shell in it."""

import shutil
from pathlib import Path
from typing import Protocol

import msgspec
from msgspec.structs import replace

from compatmatrix.config import values
from compatmatrix.diagnose.repro import reproduced
from compatmatrix.errors import ExitCode, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.shell import run_shell
from compatmatrix.jobs import repro_source
from compatmatrix.jobs.invocation import Invocation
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

    def shell_is_ready(self) -> None: ...


def repro(invocation: Invocation, options: ReproOptions, observer: ReproObserver) -> Repro:
    _check(options)
    with invocation.engine() as engine:
        source, folder = _start(invocation, engine, options, observer)
        shutil.rmtree(folder / "files", ignore_errors=True)
        with interruptible(engine.cancel):
            result = engine.runner.run(source.job, folder, observer.progress)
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
        code = run_shell(source.job, engine.runner, folder, observer.shell_is_ready)
    return ExitCode.FAILED if code else ExitCode.OK


def _start(
    invocation: Invocation, engine: Engine, options: ReproOptions, observer: ReproObserver
) -> tuple[Source, Path]:
    config = invocation.config()
    source = repro_source.load(invocation, options, config, engine)
    source = replace(source, job=replace(source.job, foreground=True))
    folder = repro_source.scratch_folder(config, source.job.cell.id)
    observer.starting(source, folder)
    return source, folder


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
