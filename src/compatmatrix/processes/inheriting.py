"""A child process whose three streams are ours."""

import os
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

from compatmatrix.processes.attached import terminal_variables
from compatmatrix.processes.tree import Tree


class InheritingTree(Tree):
    """A tree that has the terminal or the pipes to itself. Its `sink` gets nothing."""

    def _spawn(
        self, argv: Sequence[str], cwd: Path, env: Mapping[str, str]
    ) -> subprocess.Popen[bytes]:
        process = subprocess.Popen(argv, cwd=cwd, env=terminal_variables() | dict(env))
        process.stdout = open(os.devnull, "rb")  # noqa: SIM115 (`Tree` reads it, and closes it.)
        return process
