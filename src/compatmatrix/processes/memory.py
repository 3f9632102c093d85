"""How much memory there is for cells, and how much a process tree holds."""

import contextlib
from collections.abc import Sequence

import psutil

from compatmatrix.processes import cgroups
from compatmatrix.processes.members import OUT_OF_REACH


def default_cap() -> int:
    """Without a cap of the user's, a blow-up still must not take the machine down."""
    return int(min(psutil.virtual_memory().total, cgroups.memory_limit()) * 0.75)


def free_memory() -> int:
    """Return the bytes that cells can take now, on this machine and in its container."""
    return int(min(psutil.virtual_memory().available, cgroups.memory_left()))


def memory_by_process(processes: Sequence[psutil.Process], cap: int) -> dict[int, int]:
    usage = dict.fromkeys((process.pid for process in processes), 0)
    for process in processes:
        with contextlib.suppress(*OUT_OF_REACH):
            usage[process.pid] = process.memory_info().rss
    # Forked workers each count the pages that they share. The exact figure is slow to get.
    for process in processes if len(processes) > 1 and sum(usage.values()) > cap else ():
        with contextlib.suppress(*OUT_OF_REACH):
            usage[process.pid] = getattr(process.memory_full_info(), "pss", usage[process.pid])
    return usage
