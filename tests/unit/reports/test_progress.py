"""Progress in a log."""

import io
import time

from compatmatrix.reports.progress import Progress
from compatmatrix.reports.text import Printer
from compatmatrix.results.record import CellResult


def test_only_a_slow_cell_is_said_to_be_running():
    log = io.StringIO()
    progress, start = Progress(Printer(log), 3), time.monotonic()
    for cell_id, doing in {"quick": "collecting", "slow": "test 1 of 2", "q": "waiting"}.items():
        progress.progress(cell_id, doing)
    progress.beat(start + 1)
    progress.finished(CellResult(id="quick", matrix="m", axes={}, status="passed"))
    for seconds in (1000, 1001, 1031):
        progress.beat(start + seconds)
    result, *beats = log.getvalue().splitlines()
    assert result.startswith("passed     quick")
    assert beats == ["running    slow  test 1 of 2"] * 2
