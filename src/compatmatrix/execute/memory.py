"""How much memory a process tree holds."""

import contextlib
from collections.abc import Sequence

import psutil


def default_cap() -> int:
    """Without a cap of the user's, a blow-up still must not take the machine down."""
    return int(psutil.virtual_memory().total * 0.75)


def memory_by_process(processes: Sequence[psutil.Process], cap: int) -> dict[int, int]:
    usage = dict.fromkeys((process.pid for process in processes), 0)
    for process in processes:
        with contextlib.suppress(psutil.Error):
            usage[process.pid] = process.memory_info().rss
    # Forked workers each count the pages that they share. The exact figure is slow to get.
    for process in processes if len(processes) > 1 and sum(usage.values()) > cap else ():
        with contextlib.suppress(psutil.Error):
            usage[process.pid] = getattr(process.memory_full_info(), "pss", usage[process.pid])
    return usage
