"""A user's `pip freeze` as a one-off cell of a local matrix."""

import msgspec
from msgspec.structs import replace

from compatmatrix.config import values
from compatmatrix.config.freeze import Freeze
from compatmatrix.config.load import Config
from compatmatrix.config.models import AxisTable
from compatmatrix.diagnose.foreign_pins import sort_pins
from compatmatrix.diagnose.recorded import cell_from_record
from compatmatrix.errors import UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob, make_job
from compatmatrix.locking.planning import make_plan
from compatmatrix.plan.axes import label_of
from compatmatrix.plan.cells import Cell, EnvironmentSpec
from compatmatrix.plan.naming import requirement_name
from compatmatrix.plan.selection import Selection
from compatmatrix.results.record import CellResult
from compatmatrix.shared.conditions import with_short_names
from compatmatrix.shared.pythons import without_patch
from compatmatrix.words import abbreviate


class Like(msgspec.Struct, frozen=True):
    """What a freeze does not say: whose tests to run, with which variables and which producer."""

    matrix: str
    id: str = ""
    axes: dict[str, str] = {}
    producer: Cell | None = None


def like_cell(cell: Cell) -> Like:
    axes = dict(cell.axes)
    if "python" in axes:
        axes["python"] = cell.spec.python  # The label may be "auto".
    return Like(cell.matrix, cell.id, axes, cell.producer)


def like_matrix(config: Config, engine: Engine, name: str) -> tuple[Like, Cell | None]:
    """Return what a matrix gives a freeze, and if it consumes, a pair with its only producer."""
    if config.matrices[name].consumes is None:
        return Like(name), None
    pairs = make_plan(config, engine.resolver, engine.locks, Selection(matrices=(name,))).selected
    by_producer = {pair.producer.id: pair for pair in pairs if pair.producer}
    if len(by_producer) != 1:
        listing = abbreviate([pair.id for pair in by_producer.values()], limit=10, separator="\n  ")
        raise UsageError(
            f"the matrix {name} has several producers; say whose artifacts the tests get by "
            f"naming a pair, such as:\n  {listing}"
        )
    return Like(name, producer=pairs[0].producer), pairs[0]


def default_python(config: Config, engine: Engine, like: Like) -> str:
    """Return the Python for a freeze, which does not name one.

    It is that of the cell, or else ours if the matrix allows it, or else the matrix's last.
    """
    if python := like.axes.get("python"):
        return python
    host = without_patch(engine.interpreters.host().name)
    axis = config.matrices[like.matrix].axes.get("python", ())
    listed = [] if isinstance(axis, AxisTable) else [label_of(value) for value in axis]
    if listed and host not in listed and values.AUTO not in listed:
        return listed[-1]
    return host


def job_from_freeze(
    config: Config, engine: Engine, like: Like, freeze: Freeze, python: str
) -> tuple[CellJob, list[str]]:
    """Return the job, and notes on where it differs from the freeze.

    A pair's job still needs its supply.
    """
    axes, variables = _axes(config, like, freeze, python)
    described = CellResult(
        id=like.id,
        matrix=like.matrix,
        axes=axes,
        variables=variables,
        packages=freeze.pins,
        status="error",
    )
    cell = cell_from_record(config, described, python, like.producer)
    ours = {wheel.name for wheel in engine.packages.wheels(cell.spec)}
    listed = freeze.pins.keys() | freeze.urls.keys()
    notes = [f"{name} is this checkout's, not the freeze's" for name in sorted(ours & listed)]
    ours.add("compatmatrix")
    theirs = {name: version for name, version in freeze.pins.items() if name not in ours}
    here = sort_pins(engine, cell.spec, theirs)
    lines = {name: f"{name}=={version}" for name, version in here.pins.items()}
    lines |= {name: f"{name} @ {url}" for name, url in freeze.urls.items() if name not in ours}
    spec = _spec(config, cell.spec, lines)
    spec = replace(
        spec,
        constraints=(*spec.constraints, *here.constraints),
        excludes=tuple(sorted({*spec.excludes, *here.excludes})),
    )
    lock = engine.resolver.resolve(spec)
    if freeze.skipped:
        notes.append(f"left out of the freeze: {'; '.join(freeze.skipped)}")
    notes += here.notes
    if added := [line for line in lock.lines() if requirement_name(line) not in listed]:
        notes.append(f"not in the freeze, and added for the tests: {', '.join(added)}")
    cell = replace(cell, id=f"{like.matrix}-freeze", spec=spec)
    return make_job(config, cell, replace(lock, forced=())), notes


def _axes(
    config: Config, like: Like, freeze: Freeze, python: str
) -> tuple[dict[str, str], dict[str, str]]:
    """Return the matrix's axes at the freeze's versions, so that rules apply, and its variables."""
    matrix = config.matrices[like.matrix]
    versions = with_short_names(freeze.pins, config.aliases)
    variables = {
        name: like.axes.get(name, axis.values[0])
        for name, axis in matrix.axes.items()
        if isinstance(axis, AxisTable) and axis.env and axis.values
    }
    names = [*matrix.axes, *(name for cell in matrix.cells for name in cell.rest)]
    axes = {"python": python} | {name: versions[name] for name in names if name in versions}
    return axes | variables, variables


def _spec(config: Config, spec: EnvironmentSpec, lines: dict[str, str]) -> EnvironmentSpec:
    """Return the spec with every pin forced, as real environments often break requirements."""
    # The other distributions of a package that the freeze has must stay out.
    twins = set()
    for dists in config.aliases.values():
        if not set(lines).isdisjoint(dists):
            twins |= set(dists) - set(lines)
    settled = twins | set(lines)

    def others(requirements: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(line for line in requirements if requirement_name(line) not in settled)

    return replace(
        spec,
        axis_packages=(),
        requirements=others(spec.requirements),
        constraints=others(spec.constraints),
        force=(*lines.values(), *others(spec.force)),
        excludes=tuple(sorted((twins | set(spec.excludes)) - set(lines))),
        as_of=None,
        hashes=False,
    )
