"""How long a loaded model takes."""

import time
from typing import Callable, List


def milliseconds(run: Callable[[], object], seconds: float, at_least: int) -> float:
    """Return the shortest of as many runs as fit in `seconds`. The model must have run once.

    Other processes can only lengthen a run, and each false suspicion costs a second timing.
    """
    taken: List[float] = []
    while len(taken) < at_least or sum(taken) < seconds:
        started = time.perf_counter()
        run()
        taken.append(time.perf_counter() - started)
    return round(min(taken) * 1000, 4)
