"""The cell that runs a dependent's own tests, found as `init` finds them."""

import msgspec
from msgspec.structs import replace
from packaging.requirements import Requirement

from compatmatrix.builds.wheels import Wheel
from compatmatrix.config import shapes
from compatmatrix.config.checks import missing_tests
from compatmatrix.config.load import Config, assemble
from compatmatrix.config.models import Matrix, MatrixFile
from compatmatrix.config.requirements import Local
from compatmatrix.downstream.task import Task
from compatmatrix.errors import NoVerdictError
from compatmatrix.execute.engine import Engine
from compatmatrix.indexes.index_options import OPTIONS_ON_SOURCES, SOURCES_OF
from compatmatrix.plan.cells import Cell, EnvironmentSpec
from compatmatrix.plan.naming import requirement_name
from compatmatrix.plan.planner import Host, Planner
from compatmatrix.scaffold.plain import FoundMatrix

_MATRIX = "downstream"


class DependentCell(msgspec.Struct, frozen=True):
    config: Config
    cell: Cell
    """It asks for no version of the user's project, but for what the dependent's metadata does."""
    wheels: list[Wheel]
    """Those of the dependent, and of the other local packages that it names."""
    asked: list[Requirement]
    """What the dependent and its tests ask of the user's project."""
    constraints: list[Requirement]
    notes: list[str]


def dependent_cell(engine: Engine, found: FoundMatrix, task: Task) -> DependentCell:
    """Return the cell, or raise NoVerdictError if there is nothing to run."""
    name = task.upstream.name
    keys = found.keys | task.limits | {"tests": _shipped_tests(engine, found)}
    config, cell = _planned(engine, keys, task.dependent.python)
    spec = _with_extras(_with_our_indexes(cell.spec, task), task.extras)
    notes = []
    if not _asked_of(name, engine.packages.find(spec).asked):
        # The project may be an optional dependency, without which its tests would be skipped.
        extras = found.declared.extras
        offering = [extra for extra in extras if name in map(requirement_name, extras[extra])]
        if offering:
            smallest = min(offering, key=lambda extra: len(extras[extra]))
            spec = _with_extras(spec, (smallest,))
            notes.append(f"Added the extra that requires {name}: {smallest}.")

    own = engine.packages.find(spec)
    wheels = [wheel for wheel in own.wheels if wheel.name != name or wheel.local.path == "."]
    if any(wheel.name == name for wheel in wheels):
        raise NoVerdictError(f"it is {name} itself")
    cell_spec = replace(
        spec,
        requirements=tuple(line for line in spec.requirements if requirement_name(line) != name),
        constraints=tuple(line for line in spec.constraints if requirement_name(line) != name),
        locals=tuple(map(_local_of, wheels)),
    )
    return DependentCell(
        config,
        replace(cell, spec=cell_spec),
        wheels,
        asked=_asked_of(name, own.asked),
        constraints=_asked_of(name, list(spec.constraints)),
        notes=notes,
    )


def _shipped_tests(engine: Engine, found: FoundMatrix) -> list[str]:
    """Return the paths of its tests, less those that an sdist names and leaves out."""
    named: list[str] = found.keys["tests"]
    if found.has_tests and (found.keys["setup"] or not named):
        return named
    shipped = [path for path in named if not list(missing_tests((path,), engine.root))]
    if not found.has_tests or not shipped:
        raise NoVerdictError("it ships no tests")
    return shipped


def _planned(engine: Engine, keys: dict[str, object], python: str) -> tuple[Config, Cell]:
    problems = shapes.Problems()
    matrix = shapes.read(Matrix, {key: value for key, value in keys.items() if value}, problems)
    problems.raise_any()
    config = assemble(engine.root / "compatmatrix.toml", MatrixFile(matrix={_MATRIX: matrix}), {})
    # A matrix without axes or rules has one cell, and no question for the index.
    cell = Planner(config, _MATRIX, Host(python, engine.platform), ask=lambda _: ()).cell({})
    assert cell is not None
    return config, cell


def _with_our_indexes(spec: EnvironmentSpec, task: Task) -> EnvironmentSpec:
    """Drop the index options of the dependent's requirements files, since the user's hold."""
    options = [(flag, value) for flag, value in spec.index_options if flag in OPTIONS_ON_SOURCES]
    if task.upstream.index_sources:
        options.append((SOURCES_OF, task.upstream.index_sources))
    return replace(spec, index_options=tuple(options))


def _with_extras(spec: EnvironmentSpec, extras: tuple[str, ...]) -> EnvironmentSpec:
    changed = []
    for local in spec.locals:
        added = extras if local.path == "." else ()
        changed.append(replace(local, extras=tuple(sorted({*local.extras, *added}))))
    return replace(spec, locals=tuple(changed))


def _asked_of(name: str, lines: list[str]) -> list[Requirement]:
    return [Requirement(line) for line in lines if requirement_name(line) == name]


def _local_of(wheel: Wheel) -> Local:
    """Name a neighbour by its wheel, since its folder is the user's own and not a copy."""
    path = "." if wheel.local.path == "." else str(wheel.path)
    return Local(path, wheel.extras)
