"""Which cell is meant, the lock that it fails with, and what the records know of it."""

from collections.abc import Iterator, Mapping, Sequence

import msgspec
from msgspec.structs import replace
from packaging.version import Version

from compatmatrix.config import values
from compatmatrix.config.load import Config
from compatmatrix.diagnose.bisect.symptom import symptom_of
from compatmatrix.diagnose.recorded import job_from_record
from compatmatrix.errors import UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob, make_job
from compatmatrix.history.queries import last_result, last_run, results_where
from compatmatrix.history.store import RunStore
from compatmatrix.locking.planning import make_plan
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.selection import Selection
from compatmatrix.results.record import CellResult, Planned
from compatmatrix.words import abbreviate


class Start(msgspec.Struct, frozen=True):
    job: CellJob
    run: str | None = None
    """The run whose lock it has."""
    words: tuple[str, ...] = ()
    """What that run gave pytest."""
    failing: tuple[str, ...] = ()
    """The tests that failed in that run."""


def choose_cell(
    config: Config, engine: Engine, selection: Selection, axis: str | None, bad: str | None
) -> Cell:
    """Return the one cell that the user means, preferring those that were red in the last run.

    `axis` is the package to search over. Cells that differ in nothing else count as one.
    """
    red = _red_in_last_run(RunStore(config.root))
    if not selection.ids and not selection.matrices:
        red_matrices = {cell.matrix for cell in red}
        matrices = tuple(name for name in config.matrices if name in red_matrices)
        selection = replace(selection, matrices=matrices)
    cells = make_plan(config, engine.resolver, engine.locks, selection).cells
    red_ids = {cell.id for cell in red}
    cells = [cell for cell in cells if cell.id in red_ids] or cells
    names = _axes_of(axis, cells[0], config.aliases)
    differ_only_in_axis = names and len({_apart_from(cell, names) for cell in cells}) == 1
    if len(cells) > 1 and not differ_only_in_axis:
        listing = abbreviate([cell.id for cell in cells], limit=10, separator="\n  ")
        raise UsageError(
            f"bisect works on one cell, and {len(cells)} could be meant; name one:\n  {listing}"
        )
    with_package = [cell for cell in cells if values.NONE not in map(cell.axes.get, names)]
    candidates = with_package or cells
    at_bad_release = [cell for cell in candidates if bad in map(cell.axes.get, names)]
    return at_bad_release[0] if at_bad_release else candidates[-1]


def starting_point(config: Config, engine: Engine, cell: Cell) -> Start:
    """Start from the lock that the cell last failed with, or the one on disk, or a new one."""
    if start := _recorded_failure(config, engine, cell):
        return start
    lock = engine.locks.current(cell)
    if lock is None:
        old = engine.locks.nearest(cell)
        if old and cell.spec.as_of in (old.as_of, values.RELEASE):
            lock = engine.resolver.resolve(cell.spec, old.pins, commits=old.urls)
        else:
            lock = engine.resolver.resolve(cell.spec)
    return Start(make_job(config, cell, lock))


def known_good(store: RunStore, job: CellJob, package: str, bad: str) -> str | None:
    """Return the release nearest to `bad` that passed in this cell or a sibling, older first."""
    passed = {
        Version(result.packages[package])
        for result in sibling_results(store, job, package)
        if result.status == "passed" and not symptom_of(result)
    }
    if older := [version for version in passed if version < Version(bad)]:
        return str(max(older))
    if newer := [version for version in passed if version > Version(bad)]:
        return str(min(newer))
    return None


def sibling_results(store: RunStore, job: CellJob, package: str) -> Iterator[CellResult]:
    """Yield the recorded results of a cell, and of those that differ from it only in `package`.

    The newest come first. Results that lack the package are left out.
    """
    cell = job.cell
    names = _axes_of(package, cell, job.aliases)

    def is_sibling(other: Planned) -> bool:
        differing = {name for name, _ in other.axes.items() ^ cell.axes.items()}
        return other.matrix == cell.matrix and differing <= names

    for _, result in results_where(store, lambda cells: list(filter(is_sibling, cells))):
        if package in result.packages:
            yield result


def _red_in_last_run(store: RunStore) -> list[CellResult]:
    """Return the red cells that failed the last run, or if none did, those that were allowed."""
    folder = last_run(store)
    red = [cell for cell in folder.load().cells if cell.is_red] if folder else []
    return [cell for cell in red if not cell.allowed] or red


def _recorded_failure(config: Config, engine: Engine, cell: Cell) -> Start | None:
    """Return the cell's last result as a start, if it failed and its lock still fits the cell."""
    found = last_result(RunStore(config.root), cell.id)
    if found is None:
        return None
    folder, result = found
    symptom = symptom_of(result)
    if not (result.lock and symptom):
        return None
    job = job_from_record(config, engine, result)
    if job.lock.inputs != engine.resolver.lock_inputs(cell.spec, job.lock):
        return None
    variables = {name: value for name, value in cell.env.items() if name != "PYTHONHASHSEED"}
    words = folder.header().record.pytest_args
    return Start(replace(job, env=job.env | variables), folder.path.name, words, symptom.select)


def _axes_of(package: str | None, cell: Cell, aliases: Mapping[str, Sequence[str]]) -> set[str]:
    """Return the names of the cell's axes that stand for the package."""
    return {name for name in cell.axes if package in (name, *aliases.get(name, ()))}


def _apart_from(cell: Cell, names: set[str]) -> object:
    axes = frozenset((name, label) for name, label in cell.axes.items() if name not in names)
    return cell.matrix, axes, cell.tests
