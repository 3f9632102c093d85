"""Running the programs of `modelcheck.tools` in a cell's environment."""

import contextlib
import time
from collections.abc import Callable, Iterator, Mapping
from typing import TypeVar

import msgspec

from compatmatrix.check.matrix_folder import MATRIX_FILE, VARIABLES
from compatmatrix.config.load import Config, assemble
from compatmatrix.config.models import Matrix, MatrixFile
from compatmatrix.errors import CancelledError, NoVerdictError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob, make_job
from compatmatrix.execute.launch import Launch
from compatmatrix.execute.output import LOG_BYTES, HeadAndTail
from compatmatrix.execute.temp_folder import temp_folder
from compatmatrix.locking.planning import make_plan
from compatmatrix.plan.selection import Selection
from compatmatrix.processes.memory import default_cap, memory_by_process
from compatmatrix.processes.tree import POLL_SECONDS, Tree

T = TypeVar("T")


def jobs_by_cell(config: Config, engine: Engine, ids: tuple[str, ...] = ()) -> dict[str, CellJob]:
    cells = make_plan(config, engine.resolver, engine.locks, Selection(ids)).selected
    return {cell.id: make_job(config, cell, engine.locks.ensure(cell)) for cell in cells}


def job_with(engine: Engine, name: str, requirements: tuple[str, ...]) -> CellJob:
    """Return the job of a cell that has these packages, and is in no matrix file."""
    file = MatrixFile(matrix={name: Matrix(deps=requirements, env=VARIABLES)})
    (job,) = jobs_by_cell(assemble(engine.root / MATRIX_FILE, file, {}), engine).values()
    if job.lock.conflict:
        raise NoVerdictError(job.lock.conflict)
    return job


@contextlib.contextmanager
def launched(engine: Engine, job: CellJob) -> Iterator[Launch]:
    """Hold the environment of a job."""
    with temp_folder() as folder, engine.cell_runner.shared_launch(job, folder) as launch:
        yield launch


def run_tool(
    launch: Launch,
    tool: str,
    request: Mapping[str, object],
    kind: type[T],
    seconds: float,
    on_answer: Callable[[T], object] = lambda _: None,
) -> list[T]:
    """Return a tool's answers. If it fails, raise NoVerdictError after passing on those it gave."""
    (launch.temp / "request.json").write_bytes(msgspec.json.encode(request))
    argv = [str(launch.environment.python), "-m", "modelcheck.tools", tool, str(launch.temp)]
    log = HeadAndTail(LOG_BYTES)
    cap = default_cap()
    deadline = time.monotonic() + seconds
    answers: list[T] = []
    unfinished_line = b""
    with (
        (launch.temp / "answers").open("w+b", buffering=0) as file,
        Tree(argv, launch.root, launch.env, log.write) as tree,
    ):
        has_ended = False
        while not has_ended:
            has_ended = tree.ended_within(POLL_SECONDS)
            *lines, unfinished_line = (unfinished_line + file.read()).split(b"\n")
            for line in lines:
                answers.append(msgspec.json.decode(line, type=kind))
                on_answer(answers[-1])
            if launch.cancel.is_set():
                raise CancelledError("interrupted")
            if time.monotonic() > deadline and not has_ended:
                raise NoVerdictError(f"it had not ended after {seconds:g} s")
            if sum(memory_by_process(tree.members.current(), cap).values()) > cap:
                raise NoVerdictError(f"it went over the memory cap of {cap / 2**20:,.0f} MiB")
    if code := tree.process.returncode:
        output = launch.redact(log.text()).strip()
        last_line = output.splitlines()[-1] if output else f"it ended with code {code}"
        raise NoVerdictError(last_line, log=output)
    return answers
