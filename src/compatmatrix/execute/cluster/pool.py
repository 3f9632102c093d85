"""Which worker gets which cell.

Workers are chosen here and not by Dask, which knows neither where the sources are nor where an
environment is already built, and which would run a lost task again on a worker that has neither.
"""

import asyncio
import contextlib
import operator
import os
import pkgutil
import shutil
import time
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from compatmatrix.builds.sources import TooManyFilesError
from compatmatrix.errors import CancelledError, NoVerdictError
from compatmatrix.execute.cluster import worker_run
from compatmatrix.execute.cluster.artifact_relay import ArtifactRelay, TransferError
from compatmatrix.execute.cluster.connection import Connection, Worker, WorkerLostError
from compatmatrix.execute.cluster.packing import pack
from compatmatrix.execute.cluster.shipment import Name, name_of, read_batches, write_batch
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob, Progress, blank_result
from compatmatrix.files import write_whole
from compatmatrix.once import Once
from compatmatrix.redaction import Redactor
from compatmatrix.results.record import Artifact, CellResult

# Workers may join later, so their free threads set the pace, and this is only a ceiling.
_MOST_CELLS = 1024
_MOST_LOSSES = 3
_RETURN_SECONDS = 30
_STOP_SECONDS = 15
_POLL_SECONDS = 0.05


class ClusterPool:
    is_local = False

    def __init__(
        self,
        connection: Connection,
        loop: asyncio.AbstractEventLoop,
        engine: Engine,
        slots: int | None,
    ) -> None:
        self._connection = connection
        self._loop = loop
        self._engine = engine
        self.slots = slots or _MOST_CELLS
        self._turn = asyncio.Lock()
        self._listings = Once()
        self._relay = ArtifactRelay(connection, engine.cell_runner.artifacts, engine.cancel)

    def prepare(self, job: CellJob, folder: Path, progress: Progress) -> CellResult | None:
        return None

    def install(self, job: CellJob) -> None:
        pass

    def run(self, job: CellJob, folder: Path, progress: Progress) -> CellResult:
        stage = "install"
        try:
            job, files = pack(job, self._engine, self._listings)
            work = self._until_cancelled(job, files, folder, progress)
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        except TooManyFilesError as error:
            message = f"{error}, too many to send to a worker; give the matrix file its own folder"
        except TransferError as error:
            message = Redactor(job.env)(str(error))
            stage = "setup"
        except NoVerdictError as error:
            message = Redactor(job.env)(str(error))
        write_whole(folder / "log.txt", f"{message}\n")
        # `allow-failure` excuses a cell's versions, and not a cluster that never tested them.
        return replace(blank_result(job), stage=stage, message=message, allowed=False)

    async def _until_cancelled(
        self, job: CellJob, files: Mapping[Name, Path], folder: Path, progress: Progress
    ) -> CellResult:
        """Run the cell. After Ctrl-C, its worker gets a while to stop it and say what finished."""
        work = asyncio.ensure_future(self._run_on_any_worker(job, files, folder, progress))
        while not work.done() and not self._engine.cancel.is_set():
            await asyncio.wait([work], timeout=0.2)
        try:
            return await asyncio.wait_for(work, _STOP_SECONDS)
        except TimeoutError:
            raise CancelledError("interrupted") from None

    async def _run_on_any_worker(
        self, job: CellJob, files: Mapping[Name, Path], folder: Path, progress: Progress
    ) -> CellResult:
        """Run the cell, and run it again elsewhere if its worker is lost."""
        lost: list[str] = []
        while len(lost) < _MOST_LOSSES:
            worker = await self._take_worker(job)
            try:
                await self._ship(worker, files, progress)
                await self._relay.send(worker, _consumed(job), progress)
                result = await self._run_on(worker, job, folder, progress)
                # A run that is stopping has no use for artifacts, but it does record the result.
                with contextlib.suppress(CancelledError):
                    await self._relay.fetch(worker, result.artifacts, progress)
            except WorkerLostError:
                self._connection.drop(worker)
                lost.append(worker.address)
                shutil.rmtree(folder, ignore_errors=True)
                progress("waiting")
            except (CancelledError, TransferError):
                raise
            except Exception as error:
                raise NoVerdictError(
                    f"the worker {worker.address} could not run the cell: "
                    f"{type(error).__name__}: {error}"
                ) from None
            else:
                notes = (
                    f"the worker {address} was lost, so the cell ran again" for address in lost
                )
                return replace(result, warnings=(*result.warnings, *notes))
            finally:
                worker.busy -= 1
        raise NoVerdictError(
            f"{len(lost)} workers in turn were lost while they had this cell ({', '.join(lost)}); "
            "see their logs, and set `memory` if the cell can exhaust a machine"
        )

    async def _take_worker(self, job: CellJob) -> Worker:
        """Wait for a free worker, and reserve one of its threads."""
        connection = self._connection
        spec = job.cell.spec
        async with self._turn:
            deadline = time.monotonic() + _RETURN_SECONDS
            while not self._engine.cancel.is_set():
                if connection.fault:
                    raise NoVerdictError(connection.fault)
                fit = [worker for worker in connection.workers.values() if worker.fit]
                free = [worker for worker in fit if worker.busy < worker.threads]
                if free:
                    best = _best_worker(free, job)
                    best.busy += 1
                    best.environments.add(spec)
                    return best
                if fit:
                    deadline = time.monotonic() + _RETURN_SECONDS
                elif time.monotonic() > deadline:
                    fault = f"no usable worker came back within {_RETURN_SECONDS} s"
                    first_objection = connection.objections()[:1]
                    connection.fault = "; ".join([fault, *first_objection])
                await asyncio.sleep(_POLL_SECONDS)
        raise CancelledError("interrupted")

    async def _ship(self, worker: Worker, files: Mapping[Name, Path], progress: Progress) -> None:
        """Send the files that the worker lacks. Each goes once, however many cells need it."""
        connection = self._connection
        async with worker.shipping:
            if not worker.opened:
                await connection.ask(
                    worker, "open", name_of(self._engine.root), connection.use_cache
                )
                worker.opened = True
            new = {name: path for name, path in files.items() if name not in worker.files}
            batches = read_batches(new)
            while batch := await asyncio.to_thread(next, batches, None):
                if self._engine.cancel.is_set():
                    raise CancelledError("interrupted")
                progress("sending")
                await connection.ask(worker, "receive", batch)
            worker.files.update(new)

    async def _run_on(
        self, worker: Worker, job: CellJob, folder: Path, progress: Progress
    ) -> CellResult:
        ticket = os.urandom(8).hex()
        await self._connection.ask(worker, "accept", ticket, job)
        with self._task(worker, job, ticket) as task:
            stopper = asyncio.ensure_future(self._pass_on_cancel(worker))
            try:
                result = await self._follow(worker, ticket, task, progress)
            finally:
                stopper.cancel()
        if result.status == "cancelled" and not self._engine.cancel.is_set():
            raise WorkerLostError  # It is shutting down.
        while batch := await self._connection.ask(worker, "fetch", ticket):
            await asyncio.to_thread(write_batch, batch, folder)
        return result

    async def _follow(
        self, worker: Worker, ticket: str, task: Any, progress: Progress
    ) -> CellResult:
        """Show what the cell is doing until it has a result, and return that."""
        doing = ""
        while True:
            news: str | CellResult = await self._connection.ask(worker, "follow", ticket, doing)
            if not isinstance(news, str):
                return news
            doing = news
            progress(doing)
            if task.status == "error":
                raise await task.exception()
            if task.status == "cancelled":
                raise WorkerLostError

    @contextlib.contextmanager
    def _task(self, worker: Worker, job: CellJob, ticket: str) -> Iterator[Any]:
        """Submit the Dask task that runs the cell, and yield its future."""
        client = self._connection.client
        key = worker_run.task_key(job, ticket)
        if client.status != "running":
            raise WorkerLostError
        placed = {"workers": [worker.address], "allow_other_workers": False, "pure": False}
        # The scheduler unpickles each task. Named like this, it needs no compatmatrix of its own.
        occupy = client.submit(pkgutil.resolve_name, f"{worker_run.__name__}:occupy", **placed)
        task = client.submit(operator.call, occupy, worker.run_key, ticket, key=key, **placed)
        try:
            yield task
        finally:
            task.release()
            occupy.release()

    async def _pass_on_cancel(self, worker: Worker) -> None:
        while not self._engine.cancel.is_set():
            await asyncio.sleep(_POLL_SECONDS)
        with contextlib.suppress(WorkerLostError):
            await self._connection.ask(worker, "cancel")


def _consumed(job: CellJob) -> tuple[Artifact, ...]:
    return job.supply.artifacts if job.supply else ()


def _best_worker(free: list[Worker], job: CellJob) -> Worker:
    """Prefer a worker with the environment, then with the artifacts, then the least busy."""

    def cost(worker: Worker) -> tuple[bool, int, float]:
        must_install = job.cell.spec not in worker.environments
        lacking = [one for one in _consumed(job) if one.digest not in worker.artifacts]
        return must_install, sum(one.bytes for one in lacking), worker.busy / worker.threads

    return min(free, key=cost)
