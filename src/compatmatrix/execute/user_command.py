"""A command of the user's choice, in a copy of a cell's environment."""

import contextlib
import os
import re
import signal
import sys
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from compatmatrix.errors import CancelledError, NoVerdictError, UsageError
from compatmatrix.execute.cell import CellRunner
from compatmatrix.execute.job import CellJob
from compatmatrix.execute.launch import Launch
from compatmatrix.execute.output import LOG_BYTES, HeadAndTail
from compatmatrix.execute.setup import run_setup
from compatmatrix.processes.inheriting import InheritingTree
from compatmatrix.processes.tree import POLL_SECONDS, Tree

# Outside the cell, these would work on another Python, and pip would install into it.
_OF_ONE_PYTHON = re.compile(r"(pip|python|pypy)[\d.]*t?|pytest")


def require_environment(job: CellJob) -> None:
    if job.lock.conflict:
        raise NoVerdictError(f"{job.cell.id} has no environment: {job.lock.conflict}")


@contextlib.contextmanager
def entered(job: CellJob, runner: CellRunner, folder: Path) -> Iterator[Launch]:
    """Yield the cell after its `setup`. What the user changes there reaches no other cell."""
    require_environment(job)
    with runner.private_launch(job, folder) as launch:
        run_setup(launch, HeadAndTail(LOG_BYTES))
        options = ["-p compatmatrix.testing.plugin", launch.env.get("PYTEST_ADDOPTS", "")]
        launch.env["PYTEST_ADDOPTS"] = " ".join(options).strip()
        launch.env["UV_LINK_MODE"] = "copy"  # An edit to a hard link would reach uv's cache.
        yield launch


def find_program(launch: Launch, name: str, warn: Callable[[str], object]) -> str:
    """Return the program that a name means in the cell, and warn if it is not the cell's own."""
    is_path = "/" in name
    program = launch.which(name)
    cell_id = launch.job.cell.id
    if program is None and is_path:
        raise UsageError(f"{name} is not an executable file, seen from {launch.root}")
    if program is None:
        raise UsageError(f"{name!r} is neither a program of {cell_id} nor on PATH")
    if not is_path and not Path(program).is_relative_to(launch.environment.venv):
        if _OF_ONE_PYTHON.fullmatch(name):
            raise UsageError(f"{cell_id} has no {name}, and {program} belongs to another Python")
        warn(f"{name} is not installed in the cell, so this is {program}")
    return program


def run_on_terminal(launch: Launch, argv: Sequence[str]) -> int:
    """Run a command with our own three streams, and return its exit code."""
    sys.stdout.flush()
    with _ctrl_c_for_the_command():
        return _wait(InheritingTree(argv, launch.root, launch.env, lambda _: None), launch)


def run_captured(launch: Launch, argv: Sequence[str]) -> tuple[int, str]:
    """Run a command with no input. Return its exit code, and its output less any secret."""
    output = HeadAndTail(LOG_BYTES)
    code = _wait(Tree(argv, launch.root, launch.env, output.write), launch)
    return code, launch.redact(output.text())


def _wait(tree: Tree, launch: Launch) -> int:
    """Return the exit code as a shell would, which counts a signal from 128."""
    with tree:
        while not tree.ended_within(POLL_SECONDS):
            if launch.cancel.is_set():
                raise CancelledError("interrupted")
    code = tree.process.returncode
    return code if code >= 0 else 128 - code


@contextlib.contextmanager
def _ctrl_c_for_the_command() -> Iterator[None]:
    """A terminal sends Ctrl-C to the command too, and a debugger or a shell carries on after it."""
    with contextlib.ExitStack() as stack:
        if os.isatty(0):
            # A handler, since a child would inherit "ignore".
            earlier = signal.signal(signal.SIGINT, lambda *_: None)
            stack.callback(signal.signal, signal.SIGINT, earlier)
        yield
