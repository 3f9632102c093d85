"""What runs in a cell once its environment is ready.

A new kind of workload is a module with a function of this type, and a line in `workload_of`.
"""

from collections.abc import Callable

from compatmatrix.execute.command_run.commands import run_commands
from compatmatrix.execute.job import CellJob, Progress
from compatmatrix.execute.launch import Launch
from compatmatrix.execute.output import HeadAndTail
from compatmatrix.execute.pytest_run.workload import run_pytest
from compatmatrix.results.record import CellResult

Workload = Callable[[Launch, HeadAndTail, Progress], CellResult]
"""It starts its processes with `starters.starter_of`, writes the log, and returns the result."""


def workload_of(job: CellJob) -> Workload:
    return run_commands if job.cell.commands else run_pytest
