"""One cell's whole description, as plain data. `execute.cell.CellRunner` turns it into a result."""

import os
import re
import zlib
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

import msgspec

from compatmatrix.config import values
from compatmatrix.config.load import Config
from compatmatrix.config.models import Bug
from compatmatrix.config.producers import producers_of
from compatmatrix.locking.lockfile import Lock
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.commands import Command, commands_by_id, is_command_id
from compatmatrix.redaction import Redactor, is_secret
from compatmatrix.results.record import CellResult
from compatmatrix.results.supply import Supply, supply_of
from compatmatrix.results.verdicts import without_hidden_failures
from compatmatrix.shared.conditions import is_of_producer
from compatmatrix.shared.test_ids import TestId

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
    counted_if_read: tuple[str, ...] = ()
    """Paths whose edits leave a cached pass standing, unless the cell was seen to use them."""
    pytest_args: tuple[str, ...] = ()
    select: tuple[str, ...] = ()
    """Ids of tests, files or commands; empty for all."""
    required: tuple[str, ...] = ()
    """Those of `select` that the user typed. It is an error if one matches no test."""
    retries: int = 0
    audit: bool = False
    """Also run what skip entries and skip decorators hide."""
    foreground: bool = False
    """pytest gets the user's terminal."""
    preload: tuple[str, ...] = ()
    """The modules to import once, in a parent that pytest is forked from. Empty if cold."""
    supply: Supply | None = None
    """What a pair gets from its producer. A pair cannot run until it has this."""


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
        hash_seed=int(seed) if seed.isdigit() else _hash_seed(cell),
        timeout=values.seconds(matrix.timeout),
        test_timeout=values.seconds(matrix.test_timeout),
        memory=values.size(matrix.memory) if matrix.memory else None,
        conflict_allowed=matrix.conflicts == "allow",
        inputs=matrix.inputs,
        bugs=config.bugs,
        aliases=config.aliases,
        counted_if_read=_counted_if_read(config, cell),
    )


def _hash_seed(cell: Cell) -> int:
    """Return a seed that differs between cells, and is the same on every machine and in every run.

    A fork cannot change it, so cells that may share a parent share a seed, with or without --cold.
    """
    return zlib.crc32((cell.lock_name if cell.preload else cell.id).encode())


def _counted_if_read(config: Config, cell: Cell) -> tuple[str, ...]:
    """Return the registry, the matrix file, and for a producer the tests of its consumers.

    What the first two say of the cell is in the job. So a new consumer runs no producer again.
    """
    if cell.commands:
        return ()  # What a command reads is not seen.
    paths = list(config.registries)
    if config.path.name != "pyproject.toml":  # pytest has its settings there too.
        paths.append(config.path.name)
    for name, matrix in config.matrices.items():
        if cell.matrix in producers_of(name, config.matrices):
            paths += [path for path in matrix.tests if not _overlaps(path, cell.tests or ["."])]
    inputs = config.matrices[cell.matrix].inputs
    return tuple(sorted({path for path in paths if not _overlaps(path, inputs)}))


def _overlaps(path: str, others: Sequence[str]) -> bool:
    """Return whether a file or folder is one of the others, holds one, or is in one."""
    one = TestId.parse(path)
    return any(
        one.is_under(other.path) or other.is_under(one.path) for other in map(TestId.parse, others)
    )


def supplied(job: CellJob, producer: CellResult) -> CellJob:
    """Return a pair's job with what its producer made."""
    if job.audit:
        producer = without_hidden_failures(producer, job.bugs, job.aliases)
    return msgspec.structs.replace(job, supply=supply_of(producer, job.aliases))


def is_partial(job: CellJob) -> bool:
    """Return whether the job runs only some of its cell's tests."""
    if not job.cell.has_pytest:
        return bool(job.select)
    if job.select or any(map(_DESELECTS.match, job.pytest_args)):
        return True
    # With no `tests` of its own, a path among the arguments is all that pytest collects.
    return not (job.cell.tests or all(word.startswith("-") for word in job.pytest_args))


def starts_pytest(job: CellJob) -> bool:
    """Return whether the job runs tests, and not only commands."""
    selects_only_commands = bool(job.select) and all(map(is_command_id, job.select))
    return job.cell.has_pytest and not (job.cell.commands and selects_only_commands)


def selected_commands(job: CellJob) -> dict[str, Command]:
    """Return the commands that the job runs, by id. A choice of tests leaves them all out."""
    commands = commands_by_id(job.cell)
    if not is_partial(job):
        return commands
    wanted = set(filter(is_command_id, job.select))
    # An edit to a red command changes its id, and `run --failed` must still run it.
    was_edited = bool(wanted - commands.keys() - set(job.required))
    if was_edited:
        return commands
    return {command_id: words for command_id, words in commands.items() if command_id in wanted}


def producer_facts(job: CellJob) -> dict[str, str]:
    """Return what conditions see of the producer. Until it has run, that is only its axes."""
    if job.supply:
        return job.supply.facts
    return {name: value for name, value in job.cell.facts.items() if is_of_producer(name)}


def blank_result(job: CellJob) -> CellResult:
    """Return what is known of a cell before anything is installed."""
    cell = job.cell
    lock = job.lock
    secrets = tuple(name for name, value in job.env.items() if is_secret(name, value))
    hide = Redactor(job.env)
    return CellResult(
        id=cell.id,
        matrix=cell.matrix,
        axes=cell.axes,
        producer=cell.producer_id,
        producer_axes=cell.producer_axes,
        producer_facts=producer_facts(job),
        packages=lock.pins,
        status="error",
        allowed=cell.allow_failure or bool(lock.conflict and job.conflict_allowed),
        partial=is_partial(job),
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
