"""pytest as what runs in a cell."""

from compatmatrix.execute.job import Progress
from compatmatrix.execute.launch import Launch
from compatmatrix.execute.output import HeadAndTail
from compatmatrix.execute.pytest_run.suite import Suite
from compatmatrix.execute.pytest_run.warm_suite import WarmSuite
from compatmatrix.results.record import CellResult


def run_pytest(launch: Launch, log: HeadAndTail, progress: Progress) -> CellResult:
    kind = WarmSuite if launch.job.preload else Suite
    return kind(launch, log, progress).run()
