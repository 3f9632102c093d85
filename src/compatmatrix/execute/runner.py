"""Runs cells and records them. Resolving, installing and testing overlap."""

import contextlib
import datetime
import functools
import logging
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Protocol

import msgspec
from msgspec.structs import replace

import compatmatrix
from compatmatrix.config.checks import missing_tests
from compatmatrix.config.load import Config
from compatmatrix.errors import CancelledError, NoVerdictError, UsageError
from compatmatrix.execute import schedule
from compatmatrix.execute.cell import result_without_running
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob, blank_result, is_partial, make_job, supplied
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
from compatmatrix.results.record import CellResult, Run, Shard, planned
from compatmatrix.results.verdicts import Judge, run_status, strictly

_PREPARERS = 4
_log = logging.getLogger(__name__)


class Batch(msgspec.Struct, frozen=True, kw_only=True):
    """The cells of one run, and how to run them."""

    cells: Sequence[Cell]
    """They include every producer that a pair among them needs."""
    selected: frozenset[str] | None = None
    """The ids of those that the user asked for. The rest run only to produce. None means all."""
    pytest_args: tuple[str, ...] = ()
    select: Mapping[str, tuple[str, ...]] = {}
    """By cell id, the only tests to run."""
    urgency: Mapping[str, int] = {}
    """By cell id. Those with a higher number start first, and the default is 0."""
    locked: bool = False
    strict: bool = False
    fail_fast: bool = False
    retries: int = 0
    cold: bool = False
    """`preload` is ignored."""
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
    config: Config,
    engine: Engine,
    batch: Batch,
    pool: Pool,
    observer: Observer,
    folder: RunFolder | None = None,
) -> tuple[Run, RunFolder]:
    """Run the batch, and return its record and its folder: by default a new one in the history."""
    _check_tests_exist(config, batch.cells)
    if batch.locked:
        engine.locks.require(batch.cells)
    started = time.monotonic()
    store = RunStore(config.root)
    folder = folder or store.create()
    cells = [planned(cell) for cell in batch.cells]
    run = _opening_record(config, engine, batch, folder)
    folder.write_header(run, cells)
    runner = _Runner(config, engine, batch, pool, observer, folder)
    with interruptible(engine.cancel) as signalled:
        runner.run(schedule.read_costs(store.state))
        results = tuple(runner.results.get(cell.id) or unfinished(cell) for cell in cells)
        interrupted = signalled.is_set() or (engine.cancel.is_set() and not runner.failed_fast)
        status = run_status(results, interrupted)
        # A shard may hold nothing that counts. `merge` judges the whole.
        if batch.shard and all(result.allowed and result.is_red for result in results):
            status = "passed"
        run = replace(run, status=status, duration=round(time.monotonic() - started, 3))
        folder.write_header(run, cells)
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
        self._consumers: dict[str, list[Cell]] = {}
        for cell in batch.cells:
            if cell.producer:
                self._consumers.setdefault(cell.producer.id, []).append(cell)
        self._installing: set[str] = set()
        self._unfinished: dict[str, set[str]] = {}
        """The ids of the cells without a result, by the name of their lock."""
        for cell in batch.cells:
            self._unfinished.setdefault(cell.lock_name, set()).add(cell.id)
        self._lock_names = {cell.id: cell.lock_name for cell in batch.cells}
        self._futures: list[Future[None]] = []
        self.results: dict[str, CellResult] = {}
        self.failed_fast = False

    def run(self, costs: Mapping[str, schedule.Cost]) -> None:
        cells = schedule.starting_order(self._batch.cells, costs)
        cells.sort(key=lambda cell: -self._batch.urgency.get(cell.id, 0))
        self._ranks = {cell.id: rank for rank, cell in enumerate(cells)}
        slots = max(1, min(self._pool.slots, len(cells)))
        share_memory = self._pool.is_local and slots > 1
        budget = self._budget() if share_memory else None
        urgent = [
            self._ranks[c.id] for c in cells if self._batch.urgency.get(c.id) and not c.producer
        ]
        self._queue = schedule.Queue(len(cells), costs, budget, urgent)
        with ThreadPoolExecutor(_PREPARERS) as self._preparers:
            for cell in cells:
                if cell.producer is None:
                    self._in_background(self._prepare, cell)
            if self._batch.foreground:  # Only the main thread may pass Ctrl-C on to a debugger.
                self._work()
            else:
                with ThreadPoolExecutor(slots) as workers:
                    self._futures += [workers.submit(self._work) for _ in range(slots)]
        for future in self._futures:
            future.result()

    def _budget(self) -> Callable[[], int]:
        """Return a function that gives the memory for cells, which warm parents take from."""
        parents = self._engine.parents
        whole = free_memory() + parents.memory()
        return lambda: whole - parents.memory()

    def _in_background(self, step: Callable[[Cell], None], cell: Cell) -> None:
        self._futures.append(self._preparers.submit(step, cell))

    def _prepare(self, cell: Cell) -> None:
        """Queue a cell whose producer, if it has one, has ended."""
        waiting = None
        try:
            with self._stopping_all():
                if not self._engine.cancel.is_set():
                    waiting = self._lock_and_install(cell)
        finally:
            if waiting:
                self._install_consumers(cell)
            else:
                self._release_consumers(cell)
            self._queue.put(self._ranks[cell.id], waiting)

    def _release_consumers(self, producer: Cell) -> None:
        for cell in self._consumers.get(producer.id, ()):
            self._in_background(self._prepare, cell)

    def _install_consumers(self, producer: Cell) -> None:
        """Have the environments of a producer's consumers made while the producer runs."""
        for cell in self._consumers.get(producer.id, ()):
            if cell.lock_name not in self._installing:
                self._installing.add(cell.lock_name)
                self._in_background(self._install, cell)

    def _install(self, cell: Cell) -> None:
        # A fault in resolving is met again at the cell's own turn, which reports it.
        with self._stopping_all(), contextlib.suppress(NoVerdictError):
            if not self._engine.cancel.is_set():
                lock = self._engine.locks.ensure(cell)
                if not lock.conflict:
                    self._pool.install(make_job(self._config, cell, lock))

    def _lock_and_install(self, cell: Cell) -> CellJob | None:
        """Return the job, ready for a slot. Return None where there is nothing to run.

        A conflict, a fault in resolving, a missing artifact or a cached pass ends the cell here.
        """
        progress = functools.partial(self._observer.progress, cell.id)
        folder = self._folder.cell_folder(cell.id)
        producer = self.results.get(cell.producer.id) if cell.producer else None
        if cell.producer and (producer is None or producer.status == "cancelled"):
            return None
        progress("resolving")
        try:
            job = self._job(cell, self._engine.locks.ensure(cell), producer)
        except NoVerdictError as error:
            no_lock = Lock(python=cell.spec.python, platform=self._engine.platform)
            job = self._job(cell, no_lock, producer)
            write_whole(folder / "log.txt", error.log)
            judge = Judge(blank_result(job), job.bugs, job.aliases)
            self._finish(judge.stopped_by(error, str(error)))
            return None
        result = result_without_running(job, folder) or self._pool.prepare(job, folder, progress)
        if result:
            self._finish(result)
            return None
        progress("waiting")
        return job

    def _job(self, cell: Cell, lock: Lock, producer: CellResult | None) -> CellJob:
        batch = self._batch
        whole = replace(
            make_job(self._config, cell, lock),
            retries=batch.retries,
            audit=batch.audit,
            foreground=batch.foreground,
            preload=() if batch.cold or batch.foreground else cell.preload,
        )
        if producer:
            whole = supplied(whole, producer)
        job = replace(whole, select=batch.select.get(cell.id, ()))
        job = shared_with(selecting(job, batch.pytest_args, self._config.root), batch.cells)
        # A choice of tests is meant for the consumers, who must not lack an artifact because of it.
        is_selected = batch.selected is None or cell.id in batch.selected
        if cell.id in self._consumers and (is_partial(job) or not is_selected):
            return whole
        return job

    def _work(self) -> None:
        while job := self._queue.take():
            try:
                with self._stopping_all():
                    if not self._engine.cancel.is_set():
                        progress = functools.partial(self._observer.progress, job.cell.id)
                        folder = self._folder.cell_folder(job.cell.id)
                        self._finish(self._pool.run(job, folder, progress))
            finally:
                self._release_consumers(job.cell)
                self._queue.done(job)

    def _finish(self, result: CellResult) -> None:
        result = strictly(result) if self._batch.strict else result
        self._folder.write_cell(result)
        self.results[result.id] = result
        if result.not_cached:
            _log.debug("%s: the result is not kept in the cache: %s", result.id, result.not_cached)
        self._observer.finished(result)
        lock_name = self._lock_names[result.id]
        self._unfinished[lock_name].discard(result.id)
        if not self._unfinished[lock_name]:
            self._engine.parents.release(lock_name)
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
