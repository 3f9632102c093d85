"""How a cell's workload starts its processes.

A new way is a subclass of `Tree` in `processes/`, and a line in `starter_of`. Only pytest can be
forked, so `pytest_run.attempt` asks `warm.starts` for that.
"""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

from compatmatrix.execute.job import CellJob
from compatmatrix.processes.attached import AttachedTree
from compatmatrix.processes.tree import Tree

Starter = Callable[[Sequence[str], Path, Mapping[str, str], Callable[[bytes], object]], Tree]
"""It takes a command, its folder, its variables, and a function to feed its output to."""


def starter_of(job: CellJob) -> Starter:
    return AttachedTree if job.foreground else Tree
