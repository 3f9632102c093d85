"""One cell's whole description, as plain data. `execute.cell.CellRunner` turns it into a result."""

import os
import re
import zlib
from collections.abc import Callable
from fnmatch import fnmatchcase

import msgspec

from compatmatrix.config import values
from compatmatrix.config.load import Config
from compatmatrix.config.models import Bug
from compatmatrix.locking.lockfile import Lock
from compatmatrix.plan.cells import Cell
from compatmatrix.redaction import Redactor, is_secret
from compatmatrix.results.record import CellResult

_DESELECTS = re.compile(r"-[a-zA-Z]*[km]|--(deselect|ignore|lf|last-failed|sw|stepwise)")

Progress = Callable[[str], None]
"""Told what a cell is doing: "installing", "test 3 of 20"."""


class CellJob(msgspec.Struct, frozen=True, kw_only=True):
    """Paths in it are relative to the matrix file, so it can run on another machine."""

    cell: Cell
    lock: Lock
    env: dict[str, str]
    """The cell's own variables and those passed from outside."""
    hash_seed: int
    timeout: float
    test_timeout: float
    memory: int | None
    conflict_allowed: bool
    inputs: tuple[str, ...]
    bugs: dict[str, Bug]
    aliases: dict[str, list[str]]
    registries: tuple[str, ...] = ()
    """The files that `bugs` comes from."""
    pytest_args: tuple[str, ...] = ()
    select: tuple[str, ...] = ()
    """Ids of tests or files; empty for all."""
    required: tuple[str, ...] = ()
    """Those of `select` that the user typed. It is an error if one matches no test."""
    retries: int = 0
    audit: bool = False
    """Also run what skip entries and skip decorators hide."""
    foreground: bool = False
    """pytest gets the user's terminal."""


def make_job(config: Config, cell: Cell, lock: Lock) -> CellJob:
    matrix = config.matrices[cell.matrix]
    passed = {
        name: value
        for name, value in sorted(os.environ.items())
        if any(fnmatchcase(name, glob) for glob in matrix.pass_env)
    }
    env = passed | cell.env
    seed = env.pop("PYTHONHASHSEED", "")
    return CellJob(
        cell=cell,
        lock=lock,
        env=env,
        # It differs between cells, and is the same on every machine and in every run.
        hash_seed=int(seed) if seed.isdigit() else zlib.crc32(cell.id.encode()),
        timeout=values.seconds(matrix.timeout),
        test_timeout=values.seconds(matrix.test_timeout),
        memory=values.size(matrix.memory) if matrix.memory else None,
        conflict_allowed=matrix.conflicts == "allow",
        inputs=matrix.inputs,
        bugs=config.bugs,
        aliases=config.aliases,
        registries=config.registries,
    )


def blank_result(job: CellJob) -> CellResult:
    """What is known of a cell before anything is installed."""
    cell, lock = job.cell, job.lock
    secrets = tuple(name for name, value in job.env.items() if is_secret(name, value))
    hide = Redactor(job.env)
    return CellResult(
        id=cell.id,
        matrix=cell.matrix,
        axes=cell.axes,
        packages=lock.pins,
        status="error",
        allowed=cell.allow_failure or bool(lock.conflict and job.conflict_allowed),
        partial=bool(job.select)
        or any(map(_DESELECTS.match, job.pytest_args))
        # With no `tests` of its own, a path among the arguments is all that pytest collects.
        or not (cell.tests or all(word.startswith("-") for word in job.pytest_args)),
        forced=lock.forced,
        reasons=cell.reasons,
        python=lock.python,
        platform=lock.platform,
        variables=cell.variables,
        env={name: hide(value) for name, value in job.env.items() if name not in secrets},
        secrets=secrets,
        hash_seed=job.hash_seed,
        lock=lock.text() if lock.inputs else "",
    )
