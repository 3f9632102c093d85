"""Runs cells and records them. Resolving, installing and testing overlap."""

import contextlib
import datetime
import functools
import logging
import os
import time
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Protocol

import msgspec
from msgspec.structs import replace

import compatmatrix
from compatmatrix.config.checks import missing_tests
from compatmatrix.config.load import Config
from compatmatrix.errors import CancelledError, NoVerdictError, UsageError
from compatmatrix.execute import schedule
from compatmatrix.execute.cell import record_conflict
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob, blank_result, make_job
from compatmatrix.execute.pools import Pool
from compatmatrix.execute.provenance import commit_of
from compatmatrix.execute.selecting import selecting, shared_with
from compatmatrix.files import relative_path, write_whole
from compatmatrix.history.store import RunFolder, RunStore, unfinished
from compatmatrix.locking.lockfile import Lock
from compatmatrix.plan.cells import Cell
from compatmatrix.processes.interrupts import interruptible
from compatmatrix.processes.memory import free_memory
from compatmatrix.redaction import Redactor
from compatmatrix.results.record import CellResult, Planned, Run, Shard
from compatmatrix.results.verdicts import Judge, run_status, strictly

_PREPARERS = 4
_log = logging.getLogger(__name__)


class Batch(msgspec.Struct, frozen=True, kw_only=True):
    """The cells of one run, and how to run them."""

    cells: Sequence[Cell]
    pytest_args: tuple[str, ...] = ()
    select: Mapping[str, tuple[str, ...]] = {}
    """By cell id, the only tests to run."""
    locked: bool = False
    strict: bool = False
    fail_fast: bool = False
    retries: int = 0
    audit: bool = False
    foreground: bool = False
    """pytest gets the user's terminal. There is then one cell."""
    shard: Shard | None = None
    warnings: tuple[str, ...] = ()


class Observer(Protocol):
    """Hears how the cells are doing. It is called from several threads."""

    def progress(self, cell_id: str, doing: str) -> None: ...
    def finished(self, result: CellResult) -> None: ...


def run_cells(
    config: Config, engine: Engine, batch: Batch, pool: Pool, observer: Observer
) -> tuple[Run, RunFolder]:
    """Run the batch, and return its record and the folder that holds it."""
    _check_tests_exist(config, batch.cells)
    if batch.locked:
        engine.locks.require(batch.cells)
    started = time.monotonic()
    store = RunStore(config.root)
    folder = store.create()
    planned = [Planned(cell.id, cell.matrix, cell.axes) for cell in batch.cells]
    run = _opening_record(config, engine, batch, folder)
    folder.write_header(run, planned)
    runner = _Runner(config, engine, batch, pool, observer, folder)
    with interruptible(engine.cancel) as signalled:
        runner.run(schedule.read_costs(store.state))
        results = tuple(runner.results.get(cell.id) or unfinished(cell) for cell in planned)
        interrupted = signalled.is_set() or (engine.cancel.is_set() and not runner.failed_fast)
        status = run_status(results, interrupted)
        # A shard may hold nothing that counts. `merge` judges the whole.
        if batch.shard and all(result.allowed and result.is_red for result in results):
            status = "passed"
        run = replace(run, status=status, duration=round(time.monotonic() - started, 3))
        folder.write_header(run, planned)
        if not (batch.pytest_args or batch.select or batch.audit):
            schedule.write_costs(store.state, results)
    return replace(run, cells=results), folder


class _Runner:
    """Some threads lock and install cells, while others run those that are ready."""

    def __init__(
        self,
        config: Config,
        engine: Engine,
        batch: Batch,
        pool: Pool,
        observer: Observer,
        folder: RunFolder,
    ) -> None:
        self._config = config
        self._engine = engine
        self._batch = batch
        self._pool = pool
        self._observer = observer
        self._folder = folder
        self.results: dict[str, CellResult] = {}
        self.failed_fast = False

    def run(self, costs: Mapping[str, schedule.Cost]) -> None:
        cells = self._batch.cells
        slots = max(1, min(self._pool.slots, len(cells)))
        share_memory = self._pool.is_local and slots > 1
        self._queue = schedule.Queue(len(cells), costs, free_memory() if share_memory else None)
        if self._batch.foreground:  # Only the main thread may pass Ctrl-C on to a debugger.
            self._prepare(0, cells[0])
            self._work()
            return
        with ThreadPoolExecutor(slots) as workers, ThreadPoolExecutor(_PREPARERS) as preparers:
            ranked = enumerate(schedule.starting_order(cells, costs))
            futures = [preparers.submit(self._prepare, rank, cell) for rank, cell in ranked]
            futures += [workers.submit(self._work) for _ in range(slots)]
        for future in futures:
            future.result()

    def _prepare(self, rank: int, cell: Cell) -> None:
        waiting = None
        try:
            with self._stopping_all():
                waiting = None if self._engine.cancel.is_set() else self._locked_job(cell)
        finally:
            self._queue.put(rank, waiting)

    def _locked_job(self, cell: Cell) -> CellJob | None:
        """Return the job that waits for a slot, or None if the cell has its result already."""
        progress = functools.partial(self._observer.progress, cell.id)
        folder = self._folder.cell_folder(cell.id)
        progress("resolving")
        try:
            job = self._job(cell, self._engine.locks.ensure(cell))
        except NoVerdictError as error:
            job = self._job(cell, Lock(python=cell.spec.python, platform=self._engine.platform))
            write_whole(folder / "log.txt", error.log)
            judge = Judge(blank_result(job), job.bugs, job.aliases)
            self._finish(judge.stopped_by(error, str(error)))
            return None
        if job.lock.conflict:
            result: CellResult | None = record_conflict(job, folder)
        else:
            result = self._pool.prepare(job, folder, progress)
        if result:
            self._finish(result)
            return None
        progress("waiting")
        return job

    def _job(self, cell: Cell, lock: Lock) -> CellJob:
        job = replace(
            make_job(self._config, cell, lock),
            select=self._batch.select.get(cell.id, ()),
            retries=self._batch.retries,
            audit=self._batch.audit,
            foreground=self._batch.foreground,
        )
        job = selecting(job, self._batch.pytest_args, self._config.root)
        return shared_with(job, self._batch.cells)

    def _work(self) -> None:
        while job := self._queue.take():
            try:
                with self._stopping_all():
                    if not self._engine.cancel.is_set():
                        progress = functools.partial(self._observer.progress, job.cell.id)
                        folder = self._folder.cell_folder(job.cell.id)
                        self._finish(self._pool.run(job, folder, progress))
            finally:
                self._queue.done(job)

    def _finish(self, result: CellResult) -> None:
        result = strictly(result) if self._batch.strict else result
        self._folder.write_cell(result)
        self.results[result.id] = result
        if result.not_cached:
            _log.debug("%s: the result is not kept in the cache: %s", result.id, result.not_cached)
        self._observer.finished(result)
        if self._batch.fail_fast and result.is_red and not result.allowed:
            self.failed_fast = True
            self._engine.cancel.set()

    @contextlib.contextmanager
    def _stopping_all(self) -> Iterator[None]:
        """An error that belongs to no cell (a bad lock, a full disk) ends the whole run."""
        try:
            yield
        except CancelledError:
            return
        except BaseException:
            self._engine.cancel.set()
            raise


def _check_tests_exist(config: Config, cells: Sequence[Cell]) -> None:
    # A setup command may be what writes them.
    wanted = dict.fromkeys((cell.matrix, cell.tests) for cell in cells if not cell.setup)
    lines = [
        f"{relative_path(config.path)}: matrix.{matrix}.tests: {message}"
        for matrix, tests in wanted
        for message in missing_tests(tests, config.root)
    ]
    if lines:
        raise UsageError("\n".join(lines))


def _opening_record(config: Config, engine: Engine, batch: Batch, folder: RunFolder) -> Run:
    commit, dirty = commit_of(config.root)
    return Run(
        run=folder.path.name,
        job="audit" if batch.audit else "run",
        started=datetime.datetime.now(datetime.UTC).isoformat(timespec="seconds"),
        version=compatmatrix.__version__,
        platform=engine.platform,
        commit=commit,
        dirty=dirty,
        config=relative_path(config.path),
        pytest_args=tuple(map(Redactor(os.environ), batch.pytest_args)),
        strict=batch.strict,
        audit=batch.audit,
        shard=batch.shard,
        aliases=config.aliases,
        bugs=config.bugs,
        warnings=batch.warnings,
    )
