"""A recorded cell as a job: its lock, variables and hash seed, with the local file's commands.

Nothing is resolved, and neither the lock files nor the index is asked.
"""

import re
import shlex
import sys
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

import msgspec
from msgspec.structs import replace

from compatmatrix.config import values
from compatmatrix.config.load import Config
from compatmatrix.config.models import AxisTable, Build, Matrix
from compatmatrix.errors import NoVerdictError, UsageError, suggestion
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob, make_job
from compatmatrix.execute.selecting import selecting
from compatmatrix.history.store import RunFolder
from compatmatrix.locking.lockfile import Lock, parse_lock
from compatmatrix.plan.axes import Exact, PythonQuestion, Question, Value, label_of
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.planner import Host, Planner, Point
from compatmatrix.redaction import HIDDEN, is_secret, without_credentials
from compatmatrix.results.record import CellResult

# Whoever sets one of these chooses a program, a library or a place that code is loaded from.
_RUNS_CODE = re.compile(
    r"\w*PATH(EXT)?|(DY)?LD_\w*|_*PYTHON\w*|PYTEST_\w*|COMPATMATRIX_\w*|COVERAGE_\w*"
    r"|(PIP|UV|GIT|SSH|NODE|NPM|BASH|XDG|OPENSSL|SSL|CMAKE|GLIBC)_\w*|(PERL|RUBY)\w*"
    r"|_?(JAVA|JDK)_\w*|\w*(HOME|_PROXY|_CA_BUNDLE|_PLUGINS?|_SETTINGS_MODULE)"
    r"|ENV|SHELL(OPTS)?|COMSPEC|ZDOTDIR|PROMPT_COMMAND|PS[0-4]|IFS|EDITOR|VISUAL|PAGER|BROWSER"
    r"|CC|CXX|CPP|FC|LD|AR|(C|CXX|CPP|LD|MAKE|RUST)FLAGS|MPLBACKEND|USERPROFILE|APPDATA",
    re.IGNORECASE,
)


class Recorded(msgspec.Struct, frozen=True):
    """A cell's result, with that of its producer in the same run."""

    result: CellResult
    producer: "Recorded | None" = None

    @property
    def chain(self) -> list["Recorded"]:
        """Its producers in the order in which they ran, and then itself."""
        return [*self.producer.chain, self] if self.producer else [self]


def with_recorded_producers(config: Config, folder: RunFolder, result: CellResult) -> Recorded:
    """Read a result's producers, which must be of the matrices that it consumes today."""
    if result.matrix not in config.matrices:
        raise UsageError(
            f"{result.id} is a cell of the matrix {result.matrix!r}, which {config.path.name} "
            f"does not have; {suggestion(result.matrix, config.matrices, 'matrices')}"
        )
    producer = None
    # Of a bundle, only the planned cells have been checked.
    if result.producer and any(cell.id == result.producer for cell in folder.header().planned):
        producer = folder.cell(result.producer)
    if result.producer and producer is None:
        raise UsageError(f"that run has no result of {result.producer}, which {result.id} consumed")
    then = producer.matrix if producer else None
    now = config.matrices[result.matrix].consumes
    if then != now:
        raise UsageError(
            f"{result.id} consumed {then or 'nothing'} in that run, and its matrix consumes "
            f"{now or 'nothing'} in {config.path.name}; check out the commit of that run"
        )
    if producer is None:
        return Recorded(result)
    return Recorded(result, with_recorded_producers(config, folder, producer))


def job_from_record(
    config: Config, engine: Engine, record: Recorded, trusted: bool = True
) -> CellJob:
    """Return a job that repeats the cell, with every test and no pytest arguments.

    `trusted` is false for a bundle. A pair's job still needs its supply.
    """
    recorded = record.result
    lock = _recorded_lock(recorded)
    cell = _recorded_cell(config, record)
    if not trusted:
        _check_addresses(engine, cell, lock)
    job = make_job(config, cell, lock)
    matrix = config.matrices[cell.matrix]
    env = _own_variables(job, recorded) if trusted else _foreign_variables(job, recorded, matrix)
    return replace(job, env=_unmasked(env, job), hash_seed=recorded.hash_seed)


def with_recorded_arguments(job: CellJob, words: Sequence[str], root: Path) -> CellJob:
    """Return the job with a run's pytest arguments, unless a secret was cut out of them."""
    job = selecting(job, words, root)
    if any(HIDDEN in word for word in job.pytest_args):
        raise UsageError(
            f"that run gave pytest `{shlex.join(words)}`, where {HIDDEN} stands for a secret that "
            "was not recorded; give those arguments again after --"
        )
    # An id with a secret cut out selects every case of its function, and matches none itself.
    return replace(job, required=tuple(test for test in job.required if HIDDEN not in test))


def _recorded_cell(config: Config, record: Recorded) -> Cell:
    producer = _recorded_cell(config, record.producer) if record.producer else None
    return cell_from_record(config, record.result, _recorded_lock(record.result).python, producer)


def cell_from_record(
    config: Config, recorded: CellResult, python: str, producer: Cell | None
) -> Cell:
    """Return the cell that the local matrix gives for the recorded axes, planned or not."""
    matrix = config.matrices[recorded.matrix]
    matrix = replace(matrix, rules=tuple(rule for rule in matrix.rules if not rule.exclude))

    def ask(question: Question | PythonQuestion) -> tuple[str, ...]:
        if isinstance(question, PythonQuestion):
            return (python,)
        if question.dist in recorded.packages:
            return (recorded.packages[question.dist],)
        # A rule then sees the label. A range's values are not used, but it must have one.
        return () if question.python else (python,)

    config = replace(config, matrices=config.matrices | {recorded.matrix: matrix})
    producers = [producer] if producer else []
    planner = Planner(config, recorded.matrix, Host(python, sys.platform), ask, producers)
    point = {
        name: _value(matrix, name, label)
        for name, label in recorded.axes.items()
        if name in planner.variables or name not in recorded.variables
    }
    if point.get("python", values.AUTO) != values.AUTO:  # `ask` says what "auto" stands for.
        point["python"] = python
    if planner.producers:
        point |= planner.producers.points[0]
    cell = _explicit_cell(planner, point, recorded.id) or planner.cell(point)
    assert cell is not None
    return replace(cell, id=recorded.id, axes=recorded.axes, variables=recorded.variables)


def _explicit_cell(planner: Planner, point: Point, cell_id: str) -> Cell | None:
    """Return the cell of the matrix's `cells` that has this id at this point, if there is one."""
    for explicit in planner.matrix.cells:
        has_its_values = all(point.get(name) == value for name, value in explicit.rest.items())
        if explicit.label or has_its_values:
            cell = planner.cell(point, explicit)
            if cell and cell.id == cell_id:
                return cell
    return None


def _recorded_lock(recorded: CellResult) -> Lock:
    if not recorded.lock:
        raise NoVerdictError(
            f"{recorded.id} was never resolved in that run ({recorded.message}), so it has no "
            "lock to rebuild it from; run it again with `compatmatrix run`"
        )
    lock = parse_lock(recorded.lock, f"the lock of {recorded.id}")
    if not 0 <= recorded.hash_seed < 2**32:
        raise UsageError(f"{recorded.id}: {recorded.hash_seed} is not a hash seed")
    return lock


def _written(matrix: Matrix, name: str) -> list[str | Build]:
    axis = matrix.axes.get(name, ())
    listed = axis.values if isinstance(axis, AxisTable) else axis
    return [*listed, *(cell.rest[name] for cell in matrix.cells if name in cell.rest)]


def _value(matrix: Matrix, name: str, label: str) -> Value:
    for value in _written(matrix, name):
        if label_of(value) == label:
            return value
    axis = matrix.axes.get(name)
    if isinstance(axis, AxisTable) and not axis.env:
        return Exact(label)
    try:
        values.axis_specifier(label)
    except ValueError:  # The label of a build that is gone. The lock says what it was.
        return label if isinstance(axis, AxisTable) else values.LATEST
    return label


def _check_addresses(engine: Engine, cell: Cell, lock: Lock) -> None:
    """Refuse an address that the matrix file does not name. A bundle may choose only the commit."""
    if not lock.urls:
        return
    spec = cell.spec
    lines = [
        *spec.requirements,
        *spec.force,
        *(package.url for package in spec.axis_packages),
    ]
    lines += [line for wheel in engine.packages.wheels(spec) for line in wheel.requires]
    if local_lock := engine.locks.nearest(cell):
        lines += local_lock.urls.values()
    known = {_place(url) for line in lines for url in re.findall(r"[a-z+]+://[^\s;]+", line)}
    for name, url in lock.urls.items():
        if _place(url) not in known:
            raise UsageError(
                f"the bundle installs {name} from {without_credentials(url)}, which the matrix "
                "file here does not name; if you trust that address, add it to deps"
            )


def _place(url: str) -> str:
    """Return an address without its credentials, commit and fragment."""
    return re.sub(r"(?<=\w)(\.git)?(@[^@]*)?$", "", without_credentials(url).partition("#")[0])


def _unmasked(env: dict[str, str], job: CellJob) -> dict[str, str]:
    """Return the variables with today's value for each that was recorded with a secret cut out."""
    masked = [name for name, value in env.items() if HIDDEN in value]
    if missing := [name for name in masked if name not in job.env]:
        raise UsageError(
            f"the value of {', '.join(missing)} in {job.cell.id} held a secret, which was not "
            "recorded; set it as it was in that run"
        )
    return env | {name: job.env[name] for name in masked}


def _own_variables(job: CellJob, recorded: CellResult) -> dict[str, str]:
    """Return the recorded variables, and today's secrets, since those were not recorded."""
    secrets = {name: value for name, value in job.env.items() if is_secret(name, value)}
    return secrets | recorded.env


def _foreign_variables(job: CellJob, recorded: CellResult, matrix: Matrix) -> dict[str, str]:
    """Return the variables for a bundle's cell. It may set none that can run code."""
    for name, label in recorded.axes.items():
        axis = matrix.axes.get(name)
        variable = axis.env if isinstance(axis, AxisTable) else None
        if variable and _RUNS_CODE.fullmatch(variable) and label not in _written(matrix, name):
            raise UsageError(
                f"the bundle sets {variable} to {label!r}, which can run code and is not a value "
                f"of the axis {name} here; if you trust it, add it to that axis"
            )
    taken = {}
    for name, value in recorded.env.items():
        is_passed = any(fnmatchcase(name, glob) for glob in matrix.pass_env)
        is_well_formed = re.fullmatch(r"[\w.-]+", name) and "\0" not in value
        if (
            (name in job.cell.env or is_passed)
            and is_well_formed
            and not _RUNS_CODE.fullmatch(name)
        ):
            taken[name] = value
    kept = {
        name: value
        for name, value in job.env.items()
        if name in job.cell.env or is_secret(name, value) or _RUNS_CODE.fullmatch(name)
    }
    return kept | taken
