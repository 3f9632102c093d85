"""The `bounds` job: test the project's lower bounds, and find the true ones."""

from pathlib import Path

import msgspec
from msgspec.structs import replace

from compatmatrix.config.load import Config
from compatmatrix.diagnose.bisect.prober import Observer
from compatmatrix.diagnose.bounds.answer import Bound, Bounds
from compatmatrix.diagnose.bounds.cells import choose_cells, project_of
from compatmatrix.diagnose.bounds.declared import Declared
from compatmatrix.diagnose.bounds.rewrite import write_requirements
from compatmatrix.diagnose.bounds.survey import Survey
from compatmatrix.errors import NoVerdictError
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.locking.planning import make_plan
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.selection import Selection
from compatmatrix.processes.interrupts import interruptible
from compatmatrix.redaction import Redactor

_NOT_IN_PYPROJECT = "it was not found in the [project] table of pyproject.toml; edit it by hand"


class BoundsOptions(msgspec.Struct, frozen=True, kw_only=True):
    selection: Selection = Selection()
    pytest_args: tuple[str, ...] = ()
    write: bool = False
    """Put the true bounds in pyproject.toml."""
    use_cache: bool = True


def bounds(invocation: Invocation, options: BoundsOptions, observer: Observer) -> Bounds:
    config = invocation.config()
    with invocation.engine() as engine, interruptible(engine.cancel):
        observer.doing("resolving")
        plan = make_plan(config, engine.resolver, engine.locks, options.selection)
        cells = choose_cells(config, plan.selected)
        survey = Survey(config, engine, observer, options.pytest_args, options.use_cache)
        try:
            for cell in cells:
                survey.add(cell)
            found, at_bounds = survey.findings()
        except NoVerdictError as error:
            return Bounds(status="inconclusive", message=_without_secrets(str(error), cells))
    if options.write:
        found = _write(_pyproject(config, cells[0]), found)
    is_any_false = any(bound.status == "false" for bound in found.values())
    return Bounds(
        status="failed" if is_any_false else "passed",
        message="" if found else "the project declares no requirements",
        bounds=tuple(found.values()),
        cells=tuple(at_bounds),
    )


def _pyproject(config: Config, cell: Cell) -> Path:
    project = project_of(config, cell)
    assert project is not None
    return config.root / project.path / "pyproject.toml"


def _write(pyproject: Path, found: dict[Declared, Bound]) -> dict[Declared, Bound]:
    """Write the corrected requirements, and return the findings with what became of each."""
    corrected = {line: bound.corrected for line, bound in found.items() if bound.corrected}
    written = write_requirements(pyproject, corrected)
    result = dict(found)
    for line in corrected:
        if line in written:
            result[line] = replace(found[line], written=True)
        else:
            result[line] = replace(found[line], message=_NOT_IN_PYPROJECT)
    return result


def _without_secrets(message: str, cells: list[Cell]) -> str:
    for cell in cells:
        message = Redactor(cell.env)(message)
    return message
