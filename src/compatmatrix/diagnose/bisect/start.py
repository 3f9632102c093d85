"""Which cell is meant, the lock that it fails with, and what the records know of it."""

from collections.abc import Iterator, Sequence

import msgspec
from msgspec.structs import replace
from packaging.version import Version

from compatmatrix.config import values
from compatmatrix.config.load import Config
from compatmatrix.diagnose.bisect.names import axes_of, package_meant, versions_in
from compatmatrix.diagnose.bisect.symptom import symptom_of
from compatmatrix.diagnose.producers import producer_jobs, todays_lock, without_starved_pairs
from compatmatrix.diagnose.recorded import job_from_record, with_recorded_producers
from compatmatrix.errors import UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob, make_job
from compatmatrix.history.queries import last_result, last_run, results_where
from compatmatrix.history.store import RunStore
from compatmatrix.locking.planning import make_plan
from compatmatrix.plan.cells import Cell, with_producers
from compatmatrix.plan.selection import Selection
from compatmatrix.results.record import CellResult, Planned
from compatmatrix.shared.conditions import is_of_producer
from compatmatrix.words import abbreviate


class Start(msgspec.Struct, frozen=True):
    job: CellJob
    producers: tuple[CellJob, ...]
    """In the order in which they run."""
    run: str | None = None
    """The run whose lock it has."""
    words: tuple[str, ...] = ()
    """What that run gave pytest."""
    failing: tuple[str, ...] = ()
    """The tests that failed in that run."""


def choose_cell(
    config: Config, engine: Engine, selection: Selection, package: str | None, bad: str | None
) -> Cell:
    """Return the one cell that the user means, preferring those that were red in the last run.

    `package` is the one to search over. Cells that differ in nothing else count as one.
    """
    red = _red_in_last_run(RunStore(config.root))
    if not selection.ids and not selection.matrices:
        red_matrices = {cell.matrix for cell in red}
        matrices = tuple(name for name in config.matrices if name in red_matrices)
        selection = replace(selection, matrices=matrices)
    cells = make_plan(config, engine.resolver, engine.locks, selection).selected
    red_ids = {cell.id for cell in red}
    cells = [cell for cell in cells if cell.id in red_ids] or _without_producers(cells)
    names: set[str] = set()
    if package:
        # `export.numpy` can mean only a pair, even if its producer is red too.
        cells = [cell for cell in cells if is_of_producer(package_meant(package, cell))] or cells
        names = axes_of(package_meant(package, cells[0]), cells[0], config.aliases)
    differ_only_in_axis = names and len({_apart_from(cell, names) for cell in cells}) == 1
    if len(cells) > 1 and not differ_only_in_axis:
        listing = abbreviate([cell.id for cell in cells], limit=10, separator="\n  ")
        raise UsageError(
            f"bisect works on one cell, and {len(cells)} could be meant; name one:\n  {listing}"
        )
    with_package = [cell for cell in cells if values.NONE not in map(cell.all_axes.get, names)]
    candidates = with_package or cells
    at_bad_release = [cell for cell in candidates if bad in map(cell.all_axes.get, names)]
    return at_bad_release[0] if at_bad_release else candidates[-1]


def starting_point(config: Config, engine: Engine, cell: Cell) -> Start:
    """Start from the locks that the cell last failed with, or those on disk, or new ones."""
    if start := _recorded_failure(config, engine, cell):
        return start
    job = make_job(config, cell, todays_lock(engine, cell))
    return Start(job, producer_jobs(config, engine, cell))


def known_good(store: RunStore, job: CellJob, package: str, bad: str) -> str | None:
    """Return the release nearest to `bad` that passed in this cell or a sibling, older first."""
    passed = {
        Version(versions_in(result)[package])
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
    names = axes_of(package, cell, job.aliases)

    def differ_only_in_package(axes: dict[str, str], others: dict[str, str]) -> bool:
        return {name for name, _ in axes.items() ^ others.items()} <= names

    def is_sibling(other: Planned) -> bool:
        fits_producer = _producer_apart_from(cell, names) in (None, other.producer)
        is_alike = differ_only_in_package(cell.axes, other.axes)
        return other.matrix == cell.matrix and fits_producer and is_alike

    for _, result in results_where(store, lambda cells: list(filter(is_sibling, cells))):
        is_alike = differ_only_in_package(cell.producer_axes, result.producer_axes)
        if is_alike and package in versions_in(result):
            yield result


def _red_in_last_run(store: RunStore) -> list[CellResult]:
    """Return the red cells that failed the last run, or if none did, those that were allowed."""
    folder = last_run(store)
    red = [cell for cell in folder.load().cells if cell.is_red] if folder else []
    red = without_starved_pairs(red)
    return [cell for cell in red if not cell.allowed] or red


def _without_producers(cells: Sequence[Cell]) -> list[Cell]:
    consumed = {cell.producer.id for cell in cells if cell.producer}
    return [cell for cell in cells if cell.id not in consumed]


def _recorded_failure(config: Config, engine: Engine, cell: Cell) -> Start | None:
    """Return the cell's last result as a start, if it failed and its locks still fit the cells."""
    found = last_result(RunStore(config.root), cell.id)
    if found is None:
        return None
    folder, result = found
    symptom = symptom_of(result)
    if not (result.lock and symptom):
        return None
    jobs = []
    records = with_recorded_producers(config, folder, result).chain
    for planned, record in zip(with_producers([cell]), records, strict=True):
        if not record.result.lock:
            return None
        job = job_from_record(config, engine, record)
        if job.lock.inputs != engine.resolver.lock_inputs(planned.spec, job.lock):
            return None
        variables = {name: value for name, value in planned.env.items() if name != "PYTHONHASHSEED"}
        jobs.append(replace(job, env=job.env | variables))
    words = folder.header().record.pytest_args
    return Start(jobs[-1], tuple(jobs[:-1]), folder.path.name, words, symptom.select)


def _apart_from(cell: Cell, names: set[str]) -> object:
    axes = frozenset((name, label) for name, label in cell.all_axes.items() if name not in names)
    return cell.matrix, axes, cell.tests, cell.commands, _producer_apart_from(cell, names)


def _producer_apart_from(cell: Cell, names: set[str]) -> str | None:
    """Return the id of the cell's producer, unless these axes would change it."""
    if cell.producer is None or any(map(is_of_producer, names)):
        return None
    return cell.producer.id
