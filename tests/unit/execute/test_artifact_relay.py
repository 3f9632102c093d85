"""Artifacts between real stores in separate folders. Only the scheduler is stood in for."""

import asyncio
import pickle
import threading
import tracemalloc
from collections import Counter

import pytest
from msgspec.structs import replace

from compatmatrix.cache import Cache
from compatmatrix.config.load import load_config
from compatmatrix.errors import CancelledError
from compatmatrix.execute.cluster import shipment
from compatmatrix.execute.cluster.artifact_relay import ArtifactRelay, TransferError
from compatmatrix.execute.cluster.artifact_transfer import Transfers
from compatmatrix.execute.cluster.connection import Worker, WorkerLostError
from compatmatrix.execute.cluster.packing import _portable_job
from compatmatrix.execute.job import blank_result, make_job
from compatmatrix.history.artifacts import ArtifactStore
from compatmatrix.locking.lockfile import Lock
from compatmatrix.plan.planner import Host, Planner

BATCH = 2**16


class Machines:
    """A client and two workers. The worker `maker` has made `artifact`."""

    def __init__(self, folder):
        self.cancel = threading.Event()
        names = ("client", "maker", "user")
        self.caches = {name: Cache(folder / name, self.cancel) for name in names}
        self.stores = {name: ArtifactStore(cache) for name, cache in self.caches.items()}
        self.ends = {name: Transfers(store) for name, store in self.stores.items()}
        self.relay = ArtifactRelay(self, self.stores["client"], self.cancel)
        self.workers = {name: Worker(name, 1) for name in names[1:]}
        self.requests = Counter()
        self.on_batch = lambda batch: batch
        made = folder / "made"
        (made / "assets" / "empty").mkdir(parents=True)
        (made / "große Datei").write_bytes(bytes(range(256)) * (BATCH // 4))
        (made / "nothing").touch()
        (made / "run.sh").touch(0o755)
        self.artifact = self.stores["maker"].add("model", made)

    async def ask(self, worker, _, request, *arguments):
        self.requests[worker.address, request] += 1
        await asyncio.sleep(0)
        arguments = pickle.loads(pickle.dumps(arguments))
        if request == "write":
            arguments = (arguments[0], self.on_batch(arguments[1]))
        reply = getattr(self.ends[worker.address], request)(*arguments)
        return self.on_batch(reply) if request == "read" else reply

    def do(self, direction, worker, cells=1):
        async def at_once():
            move = getattr(self.relay, direction)
            moves = (move(self.workers[worker], [self.artifact], str) for _ in range(cells))
            await asyncio.gather(*moves)

        asyncio.run(at_once())

    def stored(self, name):
        return [path.name for path in self.stores[name].folder.glob("*")]


@pytest.fixture
def machines(tmp_path, monkeypatch):
    monkeypatch.setattr(shipment, "BATCH_BYTES", BATCH)
    made = Machines(tmp_path)
    yield made
    for cache in made.caches.values():
        cache.close()


def test_an_artifact_arrives_whole_and_is_never_held_in_memory(machines):
    tracemalloc.start()
    try:
        machines.do("fetch", "maker")
        machines.do("send", "user")
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak < machines.artifact.bytes / 3
    for name in ("client", "user"):
        assert machines.stored(name) == [machines.artifact.digest]
        copy = machines.stores[name].path(machines.artifact)
        assert machines.stores["maker"].add("model", copy) == machines.artifact


def test_an_artifact_travels_once_and_never_to_a_machine_that_has_it(machines):
    machines.do("fetch", "maker", cells=3)
    machines.do("send", "user", cells=3)
    machines.do("send", "maker")
    machines.workers["user"] = Worker("user", 1)  # It has come back, with its cache.
    machines.do("send", "user")
    assert machines.requests["maker", "end"] == machines.requests["user", "end"] == 1
    assert machines.requests["maker", "write"] == 0


def test_a_damaged_copy_is_replaced(machines):
    machines.do("fetch", "maker")
    (machines.stores["client"].path(machines.artifact) / "nothing").write_text("something")
    machines.do("fetch", "maker")
    assert machines.stores["client"].holds(machines.artifact)


@pytest.mark.parametrize(
    ("direction", "worker", "receiver"), [("fetch", "maker", "client"), ("send", "user", "user")]
)
def test_what_arrives_with_another_digest_is_refused(machines, direction, worker, receiver):
    if direction == "send":
        machines.do("fetch", "maker")
    machines.on_batch = lambda batch: [replace(piece, data=piece.data[::-1]) for piece in batch]
    with pytest.raises(TransferError, match=f"artifact model was .* the worker {worker}"):
        machines.do(direction, worker)
    assert machines.stored(receiver) == []


def test_a_machine_that_cannot_store_an_artifact_is_named(machines):
    def block(name):
        machines.stores[name].folder.parent.mkdir(exist_ok=True)
        machines.stores[name].folder.touch()

    block("client")
    with pytest.raises(TransferError, match="this machine could not pass an artifact on"):
        machines.do("fetch", "maker")
    machines.stores["client"].folder.unlink()
    machines.do("fetch", "maker")
    block("user")
    with pytest.raises(TransferError, match="the worker user could not pass an artifact on"):
        machines.do("send", "user")


def test_a_packed_pair_has_no_path_of_the_client_and_nothing_private_of_its_producer(tmp_path):
    for name in ("first", "second"):
        (tmp_path / name).mkdir()
    (tmp_path / "compatmatrix.toml").write_text(f"""
        [matrix.first]
        tests = ['{tmp_path / "first"}']
        env = {{ TOKEN = "hunter2" }}
        axes.a = ["1"]
        [matrix.second]
        tests = ['{tmp_path / "second"}']
        consumes = "first"
        axes.b = ["1"]
        [matrix.third]
        tests = ['{tmp_path / "third"}']
        consumes = "second"
        axes.c = ["1"]
    """)
    config = load_config(tmp_path / "compatmatrix.toml")
    cells = []
    for name in config.matrices:
        planner = Planner(config, name, Host("3.11", "linux"), None, cells[-1:])
        cells += planner.cells(planner.product())
    for cell in cells[1:]:
        job = make_job(config, cell, Lock(python="3.11", platform="linux"))
        packed = _portable_job(job, cell.spec, tmp_path)
        assert tmp_path.name not in repr(packed)
        assert "hunter2" not in repr(packed)
        assert blank_result(packed) == blank_result(job)


@pytest.mark.parametrize("error", [WorkerLostError, CancelledError])
def test_a_transfer_that_is_cut_short_leaves_nothing_and_can_be_repeated(machines, error):
    def cut_short(batch):
        if machines.requests["maker", "read"] == 3:
            if error is WorkerLostError:
                raise WorkerLostError
            machines.cancel.set()
        return batch

    machines.on_batch = cut_short
    with pytest.raises(error):
        machines.do("fetch", "maker")
    assert machines.stored("client") == []
    machines.cancel.clear()
    machines.do("fetch", "maker")
    assert machines.stored("client") == [machines.artifact.digest]
