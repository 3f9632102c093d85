"""Where jobs run."""

import math
import os
import sys
from pathlib import Path
from typing import Protocol

from compatmatrix.execute.cell import CellRunner
from compatmatrix.execute.job import CellJob, Progress
from compatmatrix.processes import cgroups
from compatmatrix.results.record import CellResult


class Pool(Protocol):
    @property
    def slots(self) -> int:
        """How many cells may run at once."""

    @property
    def is_local(self) -> bool:
        """Whether they share this machine's cores and memory."""

    def prepare(self, job: CellJob, folder: Path, progress: Progress) -> CellResult | None:
        """Work that needs no slot. A result means that the job need not run."""

    def install(self, job: CellJob) -> None:
        """Get ready for a pair whose producer is still running."""

    def run(self, job: CellJob, folder: Path, progress: Progress) -> CellResult: ...


def cores() -> int:
    """Return how many cores this process may use. A container's part of a core counts as one."""
    count = os.cpu_count() or 1
    if sys.platform == "linux":
        count = len(os.sched_getaffinity(0))
    return math.ceil(min(count, cgroups.cpu_limit()))


class LocalPool:
    is_local = True

    def __init__(
        self, runner: CellRunner, slots: int | None = None, use_cache: bool = True
    ) -> None:
        self.slots = slots or cores()
        self._runner = runner
        self._use_cache = use_cache

    def prepare(self, job: CellJob, folder: Path, progress: Progress) -> CellResult | None:
        return self._runner.prepare(job, folder, progress, self._use_cache)

    def install(self, job: CellJob) -> None:
        self._runner.install(job)

    def run(self, job: CellJob, folder: Path, progress: Progress) -> CellResult:
        return self._runner.run(job, folder, progress, self._use_cache)
