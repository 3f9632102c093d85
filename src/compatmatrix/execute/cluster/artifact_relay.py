"""Brings each artifact from its producer's worker to the client, and from there to its consumers.

Workers never ask each other. So a producer has ended only once the client has its artifacts, and
no worker's loss can take one away.
"""

import asyncio
import contextlib
import os
import threading
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from compatmatrix.errors import CancelledError, NoVerdictError
from compatmatrix.execute.cluster.artifact_transfer import Transfers
from compatmatrix.execute.cluster.connection import Connection, Worker, WorkerLostError
from compatmatrix.execute.job import Progress
from compatmatrix.history.artifacts import ArtifactStore
from compatmatrix.results.record import Artifact

_End = Callable[..., Awaitable[Any]]
"""Calls the method of a machine's `Transfers` that its first argument names."""


class TransferError(NoVerdictError):
    """An artifact did not reach a machine whole."""


class ArtifactRelay:
    """All the methods of this class must run on the connection's event loop."""

    def __init__(
        self, connection: Connection, store: ArtifactStore, cancel: threading.Event
    ) -> None:
        self._connection = connection
        self._transfers = Transfers(store)
        self._cancel = cancel
        self._turns: dict[tuple[Worker | None, str], asyncio.Lock] = defaultdict(asyncio.Lock)
        """By receiver and digest, so that cells which need one artifact wait for one transfer."""

    async def fetch(
        self, worker: Worker, artifacts: Iterable[Artifact], progress: Progress
    ) -> None:
        """Put what a worker has made in the client's store."""
        for artifact in artifacts:
            worker.artifacts.add(artifact.digest)
            async with self._turns[None, artifact.digest]:
                if await self._on_client("holds", artifact):
                    continue
                progress("fetching")
                if not await self._copy(artifact, self._on(worker), self._on_client):
                    raise TransferError(_damaged(artifact, f"from the worker {worker.address}"))

    async def send(self, worker: Worker, artifacts: Iterable[Artifact], progress: Progress) -> None:
        """Put in a worker's store the artifacts that it lacks."""
        on_worker = self._on(worker)
        for artifact in artifacts:
            async with self._turns[worker, artifact.digest]:
                if artifact.digest in worker.artifacts:
                    continue
                if not await on_worker("holds", artifact):
                    progress("sending")
                    if not await self._copy(artifact, self._on_client, on_worker):
                        raise TransferError(_damaged(artifact, f"to the worker {worker.address}"))
                worker.artifacts.add(artifact.digest)

    async def _copy(self, artifact: Artifact, source: _End, target: _End) -> bool:
        """Move an artifact a batch at a time, and return whether it arrived with its digest."""
        key = os.urandom(8).hex()
        try:
            while batch := await source("read", key, artifact):
                if self._cancel.is_set():
                    raise CancelledError("interrupted")
                await target("write", key, batch)
            return bool(await target("keep", key, artifact))
        finally:
            for machine in (source, target):
                with contextlib.suppress(WorkerLostError):
                    await machine("end", key)

    async def _on_client(self, request: str, *arguments: object) -> Any:
        try:
            return await asyncio.to_thread(getattr(self._transfers, request), *arguments)
        except OSError as error:
            raise TransferError(f"this machine could not pass an artifact on: {error}") from None

    def _on(self, worker: Worker) -> _End:
        async def on_worker(request: str, *arguments: object) -> Any:
            try:
                return await self._connection.ask(worker, "transfer", request, *arguments)
            except OSError as error:
                message = f"the worker {worker.address} could not pass an artifact on: {error}"
                raise TransferError(message) from None

        return on_worker


def _damaged(artifact: Artifact, way: str) -> str:
    return (
        f"the artifact {artifact.name} was removed or damaged on its way {way}, since what "
        "arrived has another digest; run again"
    )
