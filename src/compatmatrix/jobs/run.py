"""The `run` job: run the tests in every selected cell, and record what happened."""

import contextlib
from pathlib import Path
from typing import Protocol

import msgspec

from compatmatrix.config.load import Config
from compatmatrix.config.models import Strategy
from compatmatrix.errors import UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.pools import LocalPool, Pool
from compatmatrix.execute.runner import Batch, Observer, run_cells
from compatmatrix.history.store import RunFolder
from compatmatrix.jobs import run_debugger, run_failed, run_shard
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.jobs.run_files import RunFiles, stored_artifacts
from compatmatrix.locking.planning import Plan, make_plan
from compatmatrix.plan.selection import Selection
from compatmatrix.results.record import Run
from compatmatrix.words import counted


class RunOptions(msgspec.Struct, frozen=True, kw_only=True):
    """The options of `compatmatrix run`, whose --help says what each does."""

    selection: Selection = Selection()
    strategy: Strategy | None = None
    pytest_args: tuple[str, ...] = ()
    jobs: int | None = None
    locked: bool = False
    failed: bool = False
    use_cache: bool = True
    strict: bool = False
    fail_fast: bool = False
    retries: int = 0
    cold: bool = False
    shard: str | None = None
    durations: Path | None = None
    scheduler: str | None = None
    files: RunFiles = RunFiles()
    has_terminal: bool = False
    """A debugger may be given this process's keyboard and screen."""


class RunObserver(Protocol):
    def note(self, text: str) -> None:
        """Hear of something that is not in the record."""

    def watching(self, cell_count: int) -> contextlib.AbstractContextManager[Observer]:
        """Return what follows the cells while they run."""


def run(invocation: Invocation, options: RunOptions, observer: RunObserver) -> Run:
    _check(options)
    config = invocation.config()
    with invocation.engine(outputs=options.files.checked_paths()) as engine:
        plan, batch = _choose_cells(config, engine, options)
        if options.failed:
            observer.note(f"repeating what was red in {counted(len(batch.select), 'cell')}")
        if not options.locked:
            plan.save()
        record, folder = _execute(config, engine, batch, options, observer)
        _note_changed_locks(engine, observer)
        artifacts = stored_artifacts(engine, batch.cells)
        return options.files.write(record, folder, invocation.runs(), artifacts)


def _check(options: RunOptions) -> None:
    if options.durations and not options.shard:
        raise UsageError("--durations balances shards, so it needs --shard")
    if options.failed and options.shard:
        raise UsageError("--failed differs from machine to machine, so it cannot go with --shard")


def _choose_cells(config: Config, engine: Engine, options: RunOptions) -> tuple[Plan, Batch]:
    """Plan the matrices, and narrow them to what was red or to this machine's shard."""
    red = run_failed.RedCells(config, options.selection) if options.failed else None
    selection = red.selection_to_plan() if red else options.selection
    plan = make_plan(
        config, engine.resolver, engine.locks, selection, options.strategy, options.locked
    )
    batch = Batch(
        cells=plan.cells,
        selected=frozenset(cell.id for cell in plan.selected),
        pytest_args=options.pytest_args,
        locked=options.locked,
        strict=options.strict,
        fail_fast=options.fail_fast,
        retries=options.retries,
        cold=options.cold,
        warnings=tuple(plan.warnings),
    )
    if red:
        batch = red.narrow(batch, plan)
    if options.shard:
        batch = run_shard.narrow(batch, config, engine.locks, options.shard, options.durations)
    return plan, batch


def _execute(
    config: Config, engine: Engine, batch: Batch, options: RunOptions, observer: RunObserver
) -> tuple[Run, RunFolder]:
    """Run the cells in a pool, or one cell in the foreground if it needs a debugger."""
    may_debug = options.has_terminal and not options.scheduler
    if run_debugger.is_asked_for(batch, may_debug):
        return run_debugger.run_in_foreground(config, engine, batch)
    with _pool(engine, options) as pool, observer.watching(len(batch.cells)) as watcher:
        record, folder = run_cells(config, engine, batch, pool, watcher)
    if may_debug and run_debugger.met_a_breakpoint(record):
        return run_debugger.run_in_foreground(config, engine, batch)
    return record, folder


def _pool(engine: Engine, options: RunOptions) -> contextlib.AbstractContextManager[Pool]:
    if options.scheduler:
        from compatmatrix.execute.cluster import cluster_pool  # Dask is an optional extra.

        return cluster_pool(options.scheduler, engine, options.jobs, options.use_cache)
    return contextlib.nullcontext(LocalPool(engine.cell_runner, options.jobs, options.use_cache))


def _note_changed_locks(engine: Engine, observer: RunObserver) -> None:
    for change in sorted(engine.locks.changes, key=lambda change: change.name):
        if change.old:
            observer.note(f"locked {change.name}: {change.describe()}")
