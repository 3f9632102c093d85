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
from compatmatrix.execute.cluster.connection import Connection, Worker, WorkerLostError
from compatmatrix.execute.cluster.shipment import Name, name_of, pack, read_batches, write_batch
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob, Progress, blank_result
from compatmatrix.files import write_whole
from compatmatrix.once import Once
from compatmatrix.redaction import Redactor
from compatmatrix.results.record import CellResult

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
        self._connection, self._loop, self._engine = connection, loop, engine
        self.slots = slots or _MOST_CELLS
        self._turn = asyncio.Lock()
        self._listings = Once()

    def prepare(self, job: CellJob, folder: Path, progress: Progress) -> CellResult | None:
        return None

    def run(self, job: CellJob, folder: Path, progress: Progress) -> CellResult:
        try:
            job, files = pack(job, self._engine, self._listings)
            work = self._until_cancelled(job, files, folder, progress)
            return asyncio.run_coroutine_threadsafe(work, self._loop).result()
        except TooManyFilesError as error:
            message = f"{error}, too many to send to a worker; give the matrix file its own folder"
        except NoVerdictError as error:
            message = Redactor(job.env)(str(error))
        write_whole(folder / "log.txt", f"{message}\n")
        # `allow-failure` excuses a cell's versions, and not a cluster that never tested them.
        return replace(blank_result(job), stage="install", message=message, allowed=False)

    async def _until_cancelled(
        self, job: CellJob, files: Mapping[Name, Path], folder: Path, progress: Progress
    ) -> CellResult:
        """After Ctrl-C a worker gets a while to end the cell's processes and say what finished."""
        work = asyncio.ensure_future(self._anywhere(job, files, folder, progress))
        while not work.done() and not self._engine.cancel.is_set():
            await asyncio.wait([work], timeout=0.2)
        try:
            return await asyncio.wait_for(work, _STOP_SECONDS)
        except TimeoutError:
            raise CancelledError("interrupted") from None

    async def _anywhere(
        self, job: CellJob, files: Mapping[Name, Path], folder: Path, progress: Progress
    ) -> CellResult:
        lost: list[str] = []
        while len(lost) < _MOST_LOSSES:
            worker = await self._take_worker(job)
            try:
                await self._ship(worker, files, progress)
                result = await self._run_on(worker, job, folder, progress)
            except WorkerLostError:
                self._connection.drop(worker)
                lost.append(worker.address)
                shutil.rmtree(folder, ignore_errors=True)
                progress("waiting")
            except CancelledError:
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
        """A free one: that which has the cell's environment, else the least busy."""
        connection, spec = self._connection, job.cell.spec
        async with self._turn:
            deadline = time.monotonic() + _RETURN_SECONDS
            while not self._engine.cancel.is_set():
                if connection.fault:
                    raise NoVerdictError(connection.fault)
                fit = [worker for worker in connection.workers.values() if worker.fit]
                if free := [worker for worker in fit if worker.busy < worker.threads]:
                    best = min(free, key=lambda w: (spec not in w.environments, w.busy / w.threads))
                    best.busy += 1
                    best.environments.add(spec)
                    return best
                if fit:
                    deadline = time.monotonic() + _RETURN_SECONDS
                elif time.monotonic() > deadline:
                    none = f"no usable worker came back within {_RETURN_SECONDS} s"
                    connection.fault = "; ".join([none, *connection.objections()[:1]])
                await asyncio.sleep(_POLL_SECONDS)
        raise CancelledError("interrupted")

    async def _ship(self, worker: Worker, files: Mapping[Name, Path], progress: Progress) -> None:
        """Each file goes to a worker once, however many of its cells need it."""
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
        ask, ticket = self._connection.ask, os.urandom(8).hex()
        await ask(worker, "accept", ticket, job)
        with self._task(worker, job, ticket) as task:
            stopper = asyncio.ensure_future(self._pass_on_cancel(worker))
            try:
                news = ""
                while isinstance(news := await ask(worker, "follow", ticket, news), str):
                    progress(news)
                    if task.status == "error":
                        raise await task.exception()
                    if task.status == "cancelled":
                        raise WorkerLostError
            finally:
                stopper.cancel()
        result: CellResult = news
        if result.status == "cancelled" and not self._engine.cancel.is_set():
            raise WorkerLostError  # It is shutting down.
        while batch := await ask(worker, "fetch", ticket):
            await asyncio.to_thread(write_batch, batch, folder)
        return result

    @contextlib.contextmanager
    def _task(self, worker: Worker, job: CellJob, ticket: str) -> Iterator[Any]:
        client, key = self._connection.client, worker_run.task_key(job, ticket)
        if client.status != "running":
            raise WorkerLostError
        placed = {"workers": [worker.address], "allow_other_workers": False, "pure": False}
        # The scheduler unpickles each task. Named like this, it needs no compatmatrix of its own.
        occupy = client.submit(pkgutil.resolve_name, f"{worker_run.__name__}:occupy", **placed)
        task = client.submit(operator.call, occupy, worker.worker_run, ticket, key=key, **placed)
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
