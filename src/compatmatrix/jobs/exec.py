"""The `exec` job: one command in one cell."""

from typing import Protocol

import msgspec

from compatmatrix.config.load import Config
from compatmatrix.errors import CancelledError, NoVerdictError, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob, make_job, supplied
from compatmatrix.execute.user_command import entered, find_program, run_captured, run_on_terminal
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.jobs.one_cell import planned_cell, scratch_folder
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.selection import Selection
from compatmatrix.processes.interrupts import interruptible


class ExecOptions(msgspec.Struct, frozen=True, kw_only=True):
    cell: str
    command: tuple[str, ...]
    on_terminal: bool = False
    """The command gets our own streams. Otherwise it has no input, and its output is returned."""


class Executed(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    cell: str
    command: list[str]
    exit_code: int
    output: str
    """Both of its streams, with secrets masked."""
    warnings: list[str]


class ExecObserver(Protocol):
    def note(self, text: str) -> None:
        """Hear of a producer that runs first, or of a warning, before the command starts."""


def exec_in_cell(invocation: Invocation, options: ExecOptions, observer: ExecObserver) -> Executed:
    if not options.command:
        raise UsageError("give a command after --, as in `compatmatrix exec CELL -- python -V`")
    config = invocation.config()
    name, *arguments = options.command
    with invocation.engine() as engine, interruptible(engine.cancel):
        cell = planned_cell(config, engine, Selection((options.cell,)), "exec")
        warnings: list[str] = []
        job = _ready_job(config, engine, cell, observer, warnings)
        with entered(job, engine.cell_runner, scratch_folder(config, cell.id)) as launch:
            warnings += launch.environment.warnings
            argv = [find_program(launch, name, warnings.append), *arguments]
            for warning in warnings:
                observer.note(warning)
            if options.on_terminal:
                code = run_on_terminal(launch, argv)
                output = ""
            else:
                code, output = run_captured(launch, argv)
    command = launch.redact.command(options.command)
    return Executed(cell=cell.id, command=command, exit_code=code, output=output, warnings=warnings)


def _ready_job(
    config: Config, engine: Engine, cell: Cell, observer: ExecObserver, warnings: list[str]
) -> CellJob:
    """Return the cell's job. A pair's producers run first, unless their results are cached."""
    job = make_job(config, cell, engine.locks.ensure(cell))
    if cell.producer is None or job.lock.conflict:
        return job
    producer_job = _ready_job(config, engine, cell.producer, observer, warnings)
    observer.note(f"getting the artifacts of {cell.producer.id}")
    folder = scratch_folder(config, cell.producer.id)
    producer = engine.cell_runner.run(producer_job, folder, lambda _: None, use_cache=True)
    if producer.status == "cancelled":
        raise CancelledError("interrupted")
    ending = f"{producer.status}: {producer.message}"
    if not producer.artifacts:
        raise NoVerdictError(f"the producer {producer.id} made no artifact ({ending})")
    if producer.status != "passed":
        warnings.append(f"artifacts of {producer.id} may be missing ({ending})")
    return supplied(job, producer)
