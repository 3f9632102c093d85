"""How much memory there is for cells, and how much a process tree holds."""

import contextlib
from collections.abc import Sequence

import psutil

from compatmatrix.processes import cgroups
from compatmatrix.processes.members import OUT_OF_REACH


def default_cap() -> int:
    """Return the cap for a cell that has none, so that a blow-up spares the machine."""
    return int(min(psutil.virtual_memory().total, cgroups.memory_limit()) * 0.75)


def free_memory() -> int:
    """Return the bytes that cells can take now, on this machine and in its container."""
    return int(min(psutil.virtual_memory().available, cgroups.memory_left()))


def memory_by_process(processes: Sequence[psutil.Process], cap: int) -> dict[int, int]:
    """Return the bytes that each process holds, by its id."""
    usage = {process.pid: 0 for process in processes}
    for process in processes:
        with contextlib.suppress(*OUT_OF_REACH):
            usage[process.pid] = process.memory_info().rss
    if len(processes) == 1 or sum(usage.values()) <= cap:
        return usage
    # Forked workers each count the pages that they share. The exact figure is slow to get.
    for process in processes:
        with contextlib.suppress(*OUT_OF_REACH):
            usage[process.pid] = getattr(process.memory_full_info(), "pss", usage[process.pid])
    return usage
