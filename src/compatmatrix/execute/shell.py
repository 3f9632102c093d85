"""A shell inside a cell."""

import os
import signal
from collections.abc import Callable
from pathlib import Path

from compatmatrix.execute.cell import CellRunner
from compatmatrix.execute.job import CellJob
from compatmatrix.execute.user_command import entered
from compatmatrix.processes.attached import terminal_variables
from compatmatrix.processes.commands import run_command

# Start-up files put pyenv, conda or a virtual environment ahead of the cell on PATH.
_NO_START_UP = {"bash": ["--norc"], "fish": ["--no-config"]}
_NO_START_UP |= {name: ["-f"] for name in ("zsh", "csh", "tcsh")}


def run_shell(job: CellJob, runner: CellRunner, folder: Path, greet: Callable[[], None]) -> int:
    """Open a shell, and return its exit code. What the user installs there reaches no cell."""
    with entered(job, runner, folder) as launch:
        env = terminal_variables() | launch.env | {"PS1": f"({job.cell.id}) $ "}
        default = os.environ.get("COMSPEC", "cmd") if os.name == "nt" else "/bin/sh"
        shell = os.environ.get("SHELL") or default
        argv = [shell, *_NO_START_UP.get(Path(shell).stem, ())]
        greet()
        # Ctrl-C is the shell's. A handler, since a child would inherit "ignore".
        earlier = signal.signal(signal.SIGINT, lambda *_: None)
        try:
            return run_command(argv, cwd=launch.root, env=env).returncode
        finally:
            signal.signal(signal.SIGINT, earlier)
