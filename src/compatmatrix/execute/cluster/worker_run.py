"""One run's files and cells on one worker. Everything here runs in the worker's process."""

import asyncio
import itertools
import shutil
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from distributed import Status, get_worker
from filelock import FileLock, Timeout

from compatmatrix.cache import cache_folder
from compatmatrix.errors import CancelledError
from compatmatrix.execute.cluster.artifact_transfer import Transfers
from compatmatrix.execute.cluster.shipment import Name, Piece, read_batches, write_batch
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob
from compatmatrix.results.record import CellResult

_QUIET_SECONDS = 10.0
_ABANDONED_SECONDS = 3600.0
_runs: dict[str, "WorkerRun"] = {}
# Not Dask's threads, which the cells may all be holding.
_threads = ThreadPoolExecutor(1024, "compatmatrix")


class UnknownRunError(Exception):
    """The worker was restarted, or has given the run up."""


async def answer(run_key: str, request: str, *arguments: Any) -> Any:
    """Call the method of a `WorkerRun` that `request` names.

    An error is returned and not raised. Dask would log the arguments of a call that raises, and
    they hold the cell's variables.
    """

    def work() -> Any:
        try:
            if request == "open":
                return _open(run_key, *arguments)
            run = _runs.get(run_key)
            if run is None:
                return UnknownRunError()
            run.last_heard = time.monotonic()
            return getattr(run, request)(*arguments)
        except Exception as error:
            return error

    return await asyncio.get_running_loop().run_in_executor(_threads, work)


def task_key(job: CellJob, ticket: str) -> str:
    return f"{job.cell.id}-{ticket}"


def occupy(run_key: str, ticket: str) -> None:
    """Run a cell. This is its Dask task, through which it holds one of the worker's threads."""
    if run := _runs.get(run_key):
        run.run(ticket)


def _open(run_key: str, root: Name, use_cache: bool) -> None:
    for other in list(_runs.values()):
        if time.monotonic() - other.last_heard > _ABANDONED_SECONDS:
            other.close()
    _runs[run_key] = WorkerRun(run_key, root, use_cache)


class _Ticket:
    """This class holds a cell that the worker has accepted, until its files have been fetched."""

    def __init__(self, job: CellJob, folder: Path) -> None:
        self.job = job
        self.folder = folder
        self.doing = "waiting"
        self.outcome: CellResult | Exception | None = None
        self.started = threading.Lock()
        """Whoever takes this first decides whether the cell runs. It is never released."""
        self.ended = threading.Event()
        self.files: Iterator[list[Piece]] | None = None


class WorkerRun:
    def __init__(self, name: str, root: Name, use_cache: bool) -> None:
        self._name = name
        self._use_cache = use_cache
        self._folder, self._claim = _claim_folder()
        self._engine = Engine(self._folder.joinpath("sources", *root))
        self._engine.root.mkdir(parents=True, exist_ok=True)
        self._transfers = Transfers(self._engine.cell_runner.artifacts)
        self._tickets: dict[str, _Ticket] = {}
        self.last_heard = time.monotonic()

    def receive(self, batch: list[Piece]) -> None:
        write_batch(batch, self._folder / "sources")

    def transfer(self, request: str, *arguments: Any) -> Any:
        """Call the method of `Transfers` that `request` names."""
        return getattr(self._transfers, request)(*arguments)

    def accept(self, ticket: str, job: CellJob) -> None:
        self._tickets[ticket] = _Ticket(job, self._folder / "results" / ticket)

    def run(self, name: str) -> None:
        ticket = self._tickets.get(name)
        worker = get_worker()
        # Dask may run a task twice.
        if ticket is None or not ticket.started.acquire(blocking=False):
            return
        key = task_key(ticket.job, name)
        threading.Thread(target=self._watch, args=(ticket, worker, key), daemon=True).start()
        job = ticket.job

        def progress(doing: str) -> None:
            ticket.doing = doing

        try:
            ticket.outcome = self._engine.cell_runner.run(
                job, ticket.folder, progress, self._use_cache
            )
        except Exception as error:
            ticket.outcome = error
        finally:
            ticket.ended.set()

    def follow(self, name: str, doing: str) -> str | CellResult | Exception:
        """Return the cell's outcome, or else what it is doing.

        The call waits until the cell has ended, has moved on from `doing`, or has long been quiet.
        """
        ticket = self._tickets[name]
        deadline = time.monotonic() + _QUIET_SECONDS
        while not ticket.ended.wait(0.5):
            if self._name not in _runs:
                return UnknownRunError()
            if self._engine.cancel.is_set() and not ticket.started.locked():
                return CancelledError("interrupted")
            if ticket.doing != doing or time.monotonic() > deadline:
                return ticket.doing
        return ticket.outcome or UnknownRunError()

    def fetch(self, name: str) -> list[Piece]:
        """Return the next batch of an ended cell's log and kept files, or [] after the last."""
        ticket = self._tickets[name]
        if ticket.files is None:
            found = {
                path.relative_to(ticket.folder).parts: path for path in ticket.folder.rglob("*")
            }
            ticket.files = read_batches(found)
        batch = next(ticket.files, [])
        if not batch:
            del self._tickets[name]
            shutil.rmtree(ticket.folder, ignore_errors=True)
        return batch

    def cancel(self) -> None:
        self._engine.cancel.set()

    def close(self) -> None:
        self.cancel()
        if _runs.pop(self._name, None) is None:
            return
        for ticket in list(self._tickets.values()):
            has_started = not ticket.started.acquire(blocking=False)
            if has_started:
                ticket.ended.wait()
        self._transfers.close()
        self._engine.close()
        shutil.rmtree(self._folder, ignore_errors=True)
        self._claim.release()

    def _watch(self, ticket: _Ticket, worker: Any, key: str) -> None:
        """Close the run if nobody waits for the cell any more.

        Dask stops nothing that is running. When the client is killed, Dask only marks the task as
        cancelled. When the scheduler is killed, the worker waits for the task before it closes.
        """
        while not ticket.ended.wait(0.2):
            task = worker.state.tasks.get(key)
            closing = worker.status in (Status.closing, Status.closed, Status.failed)
            unwanted = closing or task is None or task.state == "cancelled"
            if unwanted and not ticket.ended.is_set():
                self.close()


def _claim_folder() -> tuple[Path, FileLock]:
    """Lock and empty the first free folder for a run.

    Cached results and builds are kept by path, so a random name would lose them.
    """
    home = cache_folder() / "cluster"
    home.mkdir(parents=True, exist_ok=True)
    for number in itertools.count():
        claim = FileLock(home / f"{number}.lock", thread_local=False)
        try:
            claim.acquire(timeout=0)
            break
        except Timeout:
            continue
    shutil.rmtree(home / str(number), ignore_errors=True)
    return home / str(number), claim
