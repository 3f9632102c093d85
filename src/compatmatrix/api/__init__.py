"""The Python API. docs/api.md has examples.

Start from `Project.load`. The other names here are the types of its results, events and errors.
"""

import logging

from compatmatrix.api.events import (
    CellFinished,
    CellProgress,
    Edited,
    Event,
    Note,
    Probed,
    RunFinished,
)
from compatmatrix.api.project import Project
from compatmatrix.check.answer import Checked
from compatmatrix.diagnose.bisect.answer import Answer
from compatmatrix.diagnose.bounds.answer import Bounds
from compatmatrix.downstream.answer import Downstream
from compatmatrix.errors import CompatmatrixError
from compatmatrix.history.diff import Diff
from compatmatrix.jobs.coverage import Coverage
from compatmatrix.jobs.env import LastingEnvironment
from compatmatrix.jobs.exec import Executed
from compatmatrix.jobs.lock import LockResult
from compatmatrix.jobs.report import Report
from compatmatrix.jobs.show import ShownRun
from compatmatrix.jobs.watch.interface import Watched
from compatmatrix.results.record import CellResult, Run, TestResult
from compatmatrix.results.record import Planned as Cell

__all__ = [
    "Answer",
    "Bounds",
    "Cell",
    "CellFinished",
    "CellProgress",
    "CellResult",
    "Checked",
    "CompatmatrixError",
    "Coverage",
    "Diff",
    "Downstream",
    "Edited",
    "Event",
    "Executed",
    "LastingEnvironment",
    "LockResult",
    "Note",
    "Probed",
    "Project",
    "Report",
    "Run",
    "RunFinished",
    "ShownRun",
    "TestResult",
    "Watched",
]

# Without a handler, Python prints warnings to standard error.
logging.getLogger("compatmatrix").addHandler(logging.NullHandler())
