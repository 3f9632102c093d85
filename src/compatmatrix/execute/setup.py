"""A cell's `setup` commands."""

import shlex
import time
from pathlib import Path

from compatmatrix.errors import CancelledError, NoVerdictError
from compatmatrix.execute.launch import Launch
from compatmatrix.execute.output import HeadAndTail, Output
from compatmatrix.files import digest
from compatmatrix.processes.tree import POLL_SECONDS, Tree


def run_setup(launch: Launch, log: HeadAndTail) -> None:
    """One cell at a time, since all of them work in the matrix file's folder."""
    if launch.job.cell.setup:
        with launch.cache.exclusive(Path("setup", f"{digest(str(launch.root))}.lock")):
            deadline = time.monotonic() + launch.job.timeout
            for command in launch.job.cell.setup:
                _run(launch, command, log, deadline)


def _run(launch: Launch, command: tuple[str, ...], log: HeadAndTail, deadline: float) -> None:
    shown = shlex.join(command)
    program = launch.which(command[0])
    if program is None:
        raise NoVerdictError(f"setup `{shown}` needs {command[0]}, which is not on PATH", "setup")
    log.write(f"$ {shown}\n".encode())
    output = Output(log)
    with Tree([program, *command[1:]], launch.root, launch.env, output.feed) as tree:
        while not tree.ended_within(POLL_SECONDS):
            if launch.cancel.is_set():
                raise CancelledError("interrupted")
            if time.monotonic() > deadline:
                raise NoVerdictError(f"setup `{shown}` went over the cell's timeout", "setup")
    output.close()
    if code := tree.process.returncode:
        last = launch.redact(output.whole()).strip().rpartition("\n")[2][:1000]
        raise NoVerdictError(f"setup `{shown}` exited with code {code}: {last}", "setup")
