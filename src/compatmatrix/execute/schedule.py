"""Which cell starts next: the longest that is ready and that the machine has memory for."""

import math
import threading
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path

import msgspec

from compatmatrix.execute.job import CellJob
from compatmatrix.files import write_whole
from compatmatrix.plan.cells import Cell
from compatmatrix.results.record import CellResult

# Two cells that start together in a new environment both compile its modules. So for this many
# seconds after the first starts, cells of other environments go ahead of the second;
_HEAD_START = 20.0
# and for this many, so do those whose environments are still being made.
_PATIENCE = 2.0


class Cost(msgspec.Struct, frozen=True):
    seconds: float
    memory: int


def read_costs(state: Path) -> dict[str, Cost]:
    try:
        return msgspec.json.decode((state / "costs.json").read_bytes(), type=dict[str, Cost])
    except (OSError, msgspec.DecodeError, UnicodeDecodeError):
        return {}


def write_costs(state: Path, results: Sequence[CellResult]) -> None:
    ran = [r for r in results if r.tests and not r.cached and r.status != "cancelled"]
    if ran:
        costs = read_costs(state) | {r.id: Cost(r.duration, r.peak_memory) for r in ran}
        write_whole(state / "costs.json", msgspec.json.encode(costs))


def starting_order(cells: Sequence[Cell], costs: Mapping[str, Cost]) -> list[Cell]:
    """Return the cells in the order in which to start them: producers, then the longest.

    Cells never seen before count as longest. They go one for each environment at a time, so that
    the others of that environment find its modules compiled.
    """
    producers = {cell.producer.id for cell in cells if cell.producer}
    turns: Counter[str] = Counter()
    keys = {}
    for cell in cells:
        turns[cell.lock_name] += 1
        seconds = costs[cell.id].seconds if cell.id in costs else float("inf")
        keys[cell.id] = cell.id not in producers, -seconds, turns[cell.lock_name]
    return sorted(cells, key=lambda cell: keys[cell.id])


class Queue:
    """Jobs arrive as their environments become ready, and leave by rank."""

    def __init__(
        self,
        expected: int,
        costs: Mapping[str, Cost],
        memory: Callable[[], int] | None,
        urgent: Collection[int] = (),
    ) -> None:
        """`memory` gives the bytes that the running cells may take together.

        At first, no job overtakes one of the `urgent` ranks only by being ready a moment sooner.
        """
        self._awaited = set(urgent)
        self._awaited_until = time.monotonic() + _PATIENCE
        self._expected = expected
        self._costs = costs
        self._memory = memory
        self._ready: dict[int, CellJob] = {}
        self._running: dict[str, int] = {}
        self._first_started: dict[str, float] = {}
        self._changed = threading.Condition()

    def put(self, rank: int, job: CellJob | None) -> None:
        """None for a cell that turned out to need no run."""
        with self._changed:
            self._expected -= 1
            self._awaited.discard(rank)
            if job is not None:
                self._ready[rank] = job
            self._changed.notify_all()

    def take(self) -> CellJob | None:
        """Waits for a job; None when there will be no more."""
        with self._changed:
            while self._ready or self._expected:
                if (rank := self._next()) is not None:
                    job = self._ready.pop(rank)
                    self._running[job.cell.id] = self._need(job)
                    self._first_started.setdefault(job.cell.lock_name, time.monotonic())
                    return job
                self._changed.wait(_PATIENCE / 4)
            return None

    def done(self, job: CellJob) -> None:
        with self._changed:
            del self._running[job.cell.id]
            self._first_started[job.cell.lock_name] = -math.inf
            self._changed.notify_all()

    def _next(self) -> int | None:
        free = math.inf
        if self._running and self._memory is not None:
            free = self._memory() - sum(self._running.values())
        now = time.monotonic()
        second_choice = None
        for rank, job in sorted(self._ready.items()):
            if self._awaited and rank > min(self._awaited) and now < self._awaited_until:
                break
            if self._need(job) <= free:
                age = now - self._first_started.get(job.cell.lock_name, -math.inf)
                if age > _HEAD_START:
                    return rank
                if second_choice is None and (age > _PATIENCE or not self._expected):
                    second_choice = rank
        return second_choice

    def _need(self, job: CellJob) -> int:
        """What it took last time, else its cap."""
        cost = self._costs.get(job.cell.id)
        return cost.memory if cost else job.memory or 0
