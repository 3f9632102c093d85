"""Where jobs run."""

import contextlib
import math
import os
from pathlib import Path
from typing import Protocol

from compatmatrix.envs import store
from compatmatrix.envs.tools import Tools
from compatmatrix.errors import CompatmatrixError
from compatmatrix.execute import cgroups
from compatmatrix.execute.cell import recipe_for, run_cell
from compatmatrix.execute.job import Job, Progress
from compatmatrix.execute.result_cache import CacheEntry
from compatmatrix.results.record import CellResult


class Pool(Protocol):
    @property
    def slots(self) -> int:
        """How many cells may run at once."""

    @property
    def is_local(self) -> bool:
        """Whether they share this machine's cores and memory."""

    def prepare(self, job: Job, folder: Path, progress: Progress) -> CellResult | None:
        """Work that needs no slot. A result means that the job need not run."""

    def run(self, job: Job, folder: Path, progress: Progress) -> CellResult: ...


def cores() -> int:
    """Return how many cores this process may use. A container's part of a core counts as one."""
    has_affinity = hasattr(os, "sched_getaffinity")
    count = len(os.sched_getaffinity(0)) if has_affinity else os.cpu_count() or 1
    return math.ceil(min(count, cgroups.cpu_limit()))


class LocalPool:
    is_local = True

    def __init__(self, tools: Tools, slots: int | None = None, use_cache: bool = True) -> None:
        self._tools, self.slots, self._use_cache = tools, slots or cores(), use_cache

    def prepare(self, job: Job, folder: Path, progress: Progress) -> CellResult | None:
        # A fault here is met again in `run`, which reports it.
        with contextlib.suppress(CompatmatrixError, OSError):
            recipe = recipe_for(job, self._tools)
            if self._use_cache and (cached := CacheEntry(job, recipe).load(folder)):
                return cached
            progress("installing")
            store.prepare(recipe)
        return None

    def run(self, job: Job, folder: Path, progress: Progress) -> CellResult:
        return run_cell(job, self._tools, folder, progress, self._use_cache)
