"""How long a loaded model takes."""

import time
from typing import Callable, List


def milliseconds(run: Callable[[], object], seconds: float, at_least: int) -> float:
    """Return the shortest of as many runs as fit in `seconds`. The model must have run once.

    On a busy machine every run waits for a core. A model runs in one thread, so the processor time
    is then the truer figure, and is returned if it is less.
    """
    taken: List[float] = []
    processor_at_start = time.process_time()
    while len(taken) < at_least or sum(taken) < seconds:
        started = time.perf_counter()
        run()
        taken.append(time.perf_counter() - started)
    processor = (time.process_time() - processor_at_start) / len(taken)
    figures = [*taken, processor] if processor else taken  # A coarse clock may not have ticked.
    return round(min(figures) * 1000, 4)
