"""Which cell starts next: the longest that is ready and that the machine has memory for."""

import threading
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path

import msgspec

from compatmatrix.execute.job import Job
from compatmatrix.files import write_whole
from compatmatrix.plan.cells import Cell
from compatmatrix.results.record import CellResult


class Cost(msgspec.Struct, frozen=True):
    seconds: float
    memory: int


def read_costs(state: Path) -> dict[str, Cost]:
    try:
        return msgspec.json.decode((state / "costs.json").read_bytes(), type=dict[str, Cost])
    except (OSError, msgspec.DecodeError):
        return {}


def write_costs(state: Path, results: Sequence[CellResult]) -> None:
    ran = [r for r in results if r.tests and not r.cached and r.status != "cancelled"]
    if ran:
        costs = read_costs(state) | {r.id: Cost(r.duration, r.peak_memory) for r in ran}
        write_whole(state / "costs.json", msgspec.json.encode(costs))


def starting_order(cells: Sequence[Cell], costs: Mapping[str, Cost]) -> list[Cell]:
    """Longest first. Cells never seen before lead, one for each environment at a time, so that
    the others of that environment find its modules compiled."""
    turns: Counter[str] = Counter()
    keys = {}
    for cell in cells:
        turns[cell.lock_name] += 1
        seconds = costs[cell.id].seconds if cell.id in costs else float("inf")
        keys[cell.id] = -seconds, turns[cell.lock_name]
    return sorted(cells, key=lambda cell: keys[cell.id])


class Queue:
    """Jobs arrive as their environments become ready, and leave by rank."""

    def __init__(self, expected: int, costs: Mapping[str, Cost], memory: int | None) -> None:
        self._expected, self._costs, self._memory = expected, costs, memory
        self._ready: dict[int, Job] = {}
        self._running: dict[str, int] = {}
        self._changed = threading.Condition()

    def put(self, rank: int, job: Job | None) -> None:
        """None for a cell that turned out to need no run."""
        with self._changed:
            self._expected -= 1
            if job is not None:
                self._ready[rank] = job
            self._changed.notify_all()

    def take(self) -> Job | None:
        """Waits for a job; None when there will be no more."""
        with self._changed:
            while self._ready or self._expected:
                for rank in sorted(self._ready):
                    need = self._need(self._ready[rank])
                    held = sum(self._running.values())
                    if not self._running or self._memory is None or held + need <= self._memory:
                        job = self._ready.pop(rank)
                        self._running[job.cell.id] = need
                        return job
                self._changed.wait()
            return None

    def done(self, job: Job) -> None:
        with self._changed:
            del self._running[job.cell.id]
            self._changed.notify_all()

    def _need(self, job: Job) -> int:
        """What it took last time, else its cap."""
        cost = self._costs.get(job.cell.id)
        return cost.memory if cost else job.memory or 0
