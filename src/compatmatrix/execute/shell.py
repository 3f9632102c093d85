"""A shell inside a cell."""

import os
import signal
from collections.abc import Callable
from pathlib import Path

from compatmatrix.errors import NoVerdictError
from compatmatrix.execute.cell import CellRunner
from compatmatrix.execute.job import CellJob
from compatmatrix.execute.output import LOG_BYTES, HeadAndTail
from compatmatrix.execute.setup import run_setup
from compatmatrix.processes.attached import terminal_variables
from compatmatrix.processes.commands import run_command

# Start-up files put pyenv, conda or a virtual environment ahead of the cell on PATH.
_NO_START_UP = {"bash": ["--norc"], "fish": ["--no-config"]}
_NO_START_UP |= {name: ["-f"] for name in ("zsh", "csh", "tcsh")}


def run_shell(job: CellJob, runner: CellRunner, folder: Path, greet: Callable[[], None]) -> int:
    """Open a shell, and return its exit code. What the user installs there reaches no cell."""
    if job.lock.conflict:
        raise NoVerdictError(f"{job.cell.id} has no environment: {job.lock.conflict}")
    with runner.private_launch(job, folder) as launch:
        run_setup(launch, HeadAndTail(LOG_BYTES))
        env = terminal_variables() | launch.env | {"PS1": f"({job.cell.id}) $ "}
        options = ["-p compatmatrix.testing.plugin", env.get("PYTEST_ADDOPTS", "")]
        env["PYTEST_ADDOPTS"] = " ".join(options).strip()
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
