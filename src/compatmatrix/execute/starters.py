"""How a cell's workload starts its processes.

A new way is a subclass of `Tree` in `processes/`, and a line in `starter_of`.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from pathlib import Path

from compatmatrix.execute.job import CellJob
from compatmatrix.execute.warm.starts import WarmStarts
from compatmatrix.processes.attached import AttachedTree
from compatmatrix.processes.tree import Tree

Starter = Callable[
    [Sequence[str], Path, Mapping[str, str], Callable[[bytes], object]],
    AbstractContextManager[Tree],
]
"""It takes a command, its folder, its variables, and a function to feed its output to."""


def starter_of(job: CellJob, warm: WarmStarts | None = None) -> Starter:
    """`warm` can start only pytest."""
    if job.foreground:
        return AttachedTree
    return warm.start if warm else Tree
