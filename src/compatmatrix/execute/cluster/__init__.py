"""Cells on an existing dask.distributed cluster, whose workers share no disk with this machine.

pool.py                 the client: which worker gets which cell, and again if that worker is lost
connection.py           the client: the scheduler, and which of its workers are there and fit
packing.py              the client: a job as a worker must see it, and the files that it needs
artifact_relay.py       the client: which artifacts to fetch from a worker, and which to send
shipment.py             both ends: how files travel
artifact_transfer.py    both ends: how an artifact goes from one store to another
worker_run.py           a worker: one run's files and cells
"""

import asyncio
import contextlib
import importlib.util
import logging
import threading
from collections.abc import Iterator

from compatmatrix.errors import UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.pools import Pool


@contextlib.contextmanager
def cluster_pool(
    address: str, engine: Engine, slots: int | None, use_cache: bool
) -> Iterator[Pool]:
    if importlib.util.find_spec("distributed") is None:
        raise UsageError(
            "--scheduler needs dask.distributed; install compatmatrix with its extra, "
            "as compatmatrix[dask]"
        )
    from compatmatrix.execute.cluster.connection import Connection
    from compatmatrix.execute.cluster.pool import ClusterPool

    # Dask logs a traceback for each lost connection, all of which are reported here in words.
    for name in ("distributed", "distributed.client"):
        logging.getLogger(name).setLevel(logging.CRITICAL)
    # Dask's blocking calls cannot be given up when their worker dies; coroutines can.
    loop = asyncio.new_event_loop()
    threading.Thread(target=loop.run_forever, daemon=True).start()
    connection = Connection(address, engine.platform, use_cache)
    try:
        asyncio.run_coroutine_threadsafe(connection.open(), loop).result()
        yield ClusterPool(connection, loop, engine, slots)
    finally:
        asyncio.run_coroutine_threadsafe(connection.close(), loop).result()
        loop.call_soon_threadsafe(loop.stop)
