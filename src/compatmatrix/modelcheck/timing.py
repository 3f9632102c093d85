"""How long a loaded model takes."""

import statistics
import time
from typing import Callable, List


def milliseconds(run: Callable[[], object], seconds: float, at_least: int) -> float:
    """Return the median time of as many runs as fit in `seconds`. The model must have run once."""
    taken: List[float] = []
    while len(taken) < at_least or sum(taken) < seconds:
        started = time.perf_counter()
        run()
        taken.append(time.perf_counter() - started)
    return round(statistics.median(taken) * 1000, 4)
