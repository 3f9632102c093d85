"""The scheduler, and which of its workers are there and fit to run cells."""

import asyncio
import contextlib
import os
import pkgutil
import time
from collections.abc import Awaitable, Coroutine
from typing import Any

from distributed import Client
from distributed.comm.addressing import get_address_host_port

import compatmatrix
from compatmatrix.errors import NoVerdictError, UsageError
from compatmatrix.execute.cluster import worker_run
from compatmatrix.execute.cluster.shipment import Name
from compatmatrix.machine import platform_name
from compatmatrix.plan.cells import EnvironmentSpec

CONNECT_SECONDS = 8
_SILENCE_SECONDS = 60
_LOOK_SECONDS = 0.25


class WorkerLostError(Exception):
    """The worker died, left the cluster or forgot the run."""


class Worker:
    """This class holds what the run has on one worker. A worker that comes back gets a new one."""

    def __init__(self, address: str, threads: int) -> None:
        self.address = address
        self.threads = threads
        self.busy = 0
        self.run_key = os.urandom(8).hex()
        """The name under which the worker keeps its `WorkerRun`."""
        self.fit = False
        self.objection = ""
        """Why it is not fit. It is also empty while the worker is being checked."""
        self.opened = False
        self.files: set[Name] = set()
        self.artifacts: set[str] = set()
        """The digests of those that its store is known to hold."""
        self.environments: set[EnvironmentSpec] = set()
        self.shipping = asyncio.Lock()
        self.gone = asyncio.Event()


class Connection:
    """This class talks to the scheduler. All its methods must run on one event loop."""

    def __init__(self, address: str, platform: str, use_cache: bool) -> None:
        self.address = address
        self._platform = platform
        self.use_cache = use_cache
        self.client: Any = None
        self.workers: dict[str, Worker] = {}
        self.fault = ""
        """Why no more cells can run."""
        self._tasks: set[asyncio.Task[Any]] = set()

    async def open(self) -> None:
        """Connect, and wait until there are workers and all of them have been found fit."""
        await self._connect()
        self.in_background(self._keep_looking())
        deadline = time.monotonic() + CONNECT_SECONDS
        while not self.workers or self._is_checking():
            if self.fault:
                raise NoVerdictError(self.fault)
            if not self.workers and time.monotonic() > deadline:
                raise NoVerdictError(
                    f"the scheduler at {self.address} has no workers; "
                    f"start one with `dask worker {self.address}`"
                )
            await asyncio.sleep(0.02)
        if objections := self.objections():
            raise NoVerdictError("\n".join(objections))

    def objections(self) -> list[str]:
        return [
            f"the worker {worker.address} {worker.objection}"
            for worker in self.workers.values()
            if worker.objection
        ]

    async def ask(self, worker: Worker, request: str, *arguments: object) -> Any:
        """Call a method of the worker's `WorkerRun`, and raise what that method raised."""
        try:
            reply = await self._call(worker, worker_run.answer, worker.run_key, request, *arguments)
        except (OSError, RuntimeError) as error:  # A closed client or pool raises RuntimeError.
            raise WorkerLostError from error
        if isinstance(reply, worker_run.UnknownRunError):
            raise WorkerLostError
        if isinstance(reply, Exception):
            raise reply
        return reply

    def drop(self, worker: Worker, still_listed: bool = True) -> None:
        """Forget a worker. If the scheduler still lists it, it is checked and used afresh."""
        if self.workers.get(worker.address) is worker:
            del self.workers[worker.address]
            if worker.opened and still_listed:
                closing = self.client.run(
                    worker_run.answer, worker.run_key, "close", workers=[worker.address]
                )
                self.in_background(_briefly(closing))
        worker.gone.set()

    def in_background(self, work: Coroutine[Any, Any, object]) -> None:
        task = asyncio.create_task(work)
        self._tasks.add(task)
        task.add_done_callback(self._tasks.discard)

    async def close(self) -> None:
        """Tidy up. Whatever has died, this must not hang or hide the run's result."""
        farewells = [self.ask(worker, "close") for worker in self.workers.values() if worker.opened]
        await _briefly(asyncio.gather(*farewells, return_exceptions=True))
        for task in list(self._tasks):
            task.cancel()
        if self.client is not None:
            await _briefly(self.client.close())
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await _briefly(asyncio.gather(*others, return_exceptions=True))

    def _is_checking(self) -> bool:
        return not all(worker.fit or worker.objection for worker in self.workers.values())

    async def _connect(self) -> None:
        try:
            get_address_host_port(self.address)
        except (ValueError, NotImplementedError) as error:
            raise UsageError(
                f"--scheduler {self.address!r} is not an address ({error}); "
                "write it like tcp://HOST:8786 or tls://HOST:8786"
            ) from None
        try:
            client = Client(  # type: ignore[no-untyped-call]
                self.address, asynchronous=True, timeout=CONNECT_SECONDS, set_as_default=False
            )
            # Dask's own limit does not cover a server that accepts and then says nothing.
            self.client = await asyncio.wait_for(client, CONNECT_SECONDS + 2)
        except Exception as error:  # Refusals, TLS and other protocols each raise their own kind.
            cause = str(error.__cause__ or error) or "it did not answer"
            # Dask puts the repr of its connector in front of the reason.
            _, _, reason = cause.rpartition(">: ")
            raise NoVerdictError(
                f"cannot reach a Dask scheduler at {self.address}: {reason}; "
                "check the address, that `dask scheduler` is running, and its TLS settings"
            ) from None

    async def _keep_looking(self) -> None:
        while not self.fault:
            try:
                listed = await self._list_workers()
            except (OSError, RuntimeError):
                listed = {}
                self.fault = f"lost the scheduler at {self.address}; see its log, and run again"
            for worker in list(self.workers.values()):
                if worker.address not in listed:
                    self.drop(worker, still_listed=False)
            for address in sorted(listed.keys() - self.workers.keys()):
                self.workers[address] = Worker(address, listed[address])
                self.in_background(self._check(self.workers[address]))
            await asyncio.sleep(_LOOK_SECONDS)

    async def _list_workers(self) -> dict[str, int]:
        """Return each worker's number of threads, by its address."""
        deadline = time.monotonic() + _SILENCE_SECONDS
        asking = asyncio.ensure_future(self._threads())
        while True:
            answered, _ = await asyncio.wait([asking], timeout=_LOOK_SECONDS)
            if answered:
                return asking.result()
            if self.client.status != "running" or time.monotonic() > deadline:
                asking.cancel()
                raise ConnectionError

    async def _threads(self) -> dict[str, int]:
        if self.client.status != "running":
            raise ConnectionError
        return dict(await self.client.nthreads())

    async def _check(self, worker: Worker) -> None:
        worker.objection = await self._objection_to(worker)
        worker.fit = not worker.objection

    async def _objection_to(self, worker: Worker) -> str:
        """Return why the worker cannot run cells, or "" if it can."""
        ours = compatmatrix.__version__
        remedy = f"install compatmatrix {ours} where `dask worker` runs, and restart it"
        try:
            # A function of the standard library, which a worker has even if it has none of ours.
            version = await self._call(worker, pkgutil.resolve_name, "compatmatrix:__version__")
            if version != ours:
                return f"has compatmatrix {version}, not {ours}; {remedy}"
            platform = await self._call(worker, platform_name)
        except (ImportError, AttributeError) as error:
            return f"cannot import compatmatrix ({error}); {remedy}"
        except Exception as error:
            return f"does not answer the scheduler ({error}); see its log"
        if platform != self._platform:
            return (
                f"is {platform}, and the locks are for {self._platform}; "
                "start the run on a machine of the workers' platform"
            )
        return ""

    async def _call(self, worker: Worker, function: object, *arguments: object) -> Any:
        """Call a function on the worker.

        Dask goes on trying to reach a dead worker, so the wait also ends when the worker has gone.
        """
        if worker.gone.is_set():
            raise WorkerLostError
        call = asyncio.ensure_future(
            self.client.run(function, *arguments, workers=[worker.address])
        )
        gone = asyncio.ensure_future(worker.gone.wait())
        try:
            await asyncio.wait([call, gone], return_when=asyncio.FIRST_COMPLETED)
            if not call.done() or call.cancelled():
                raise WorkerLostError
            return call.result()[worker.address]
        finally:
            call.cancel()
            gone.cancel()


async def _briefly(work: Awaitable[object]) -> None:
    """Wait a short while for `work`, and ignore its failure."""
    with contextlib.suppress(Exception):
        await asyncio.wait_for(work, CONNECT_SECONDS)
