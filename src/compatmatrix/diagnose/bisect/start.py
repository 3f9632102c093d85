"""Which cell is meant, the lock that it fails with, and what the records know of it."""

from collections.abc import Iterator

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
from compatmatrix.history.store import RunStore
from compatmatrix.locking.planning import make_plan
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.selection import Selection
from compatmatrix.results.record import CellResult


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
    """`axis` is the package to search over; cells that differ in nothing else are as one."""
    last = next(RunStore(config.root).newest_first(), None)
    red = [cell for cell in last.load().cells if cell.is_red] if last else []
    red = [cell for cell in red if not cell.allowed] or red
    if not selection.ids and not selection.matrices:
        with_red = tuple(name for name in config.matrices if any(c.matrix == name for c in red))
        selection = replace(selection, matrices=with_red)
    cells = make_plan(config, engine.resolver, engine.locks, selection).cells
    cells = [cell for cell in cells if cell.id in {one.id for one in red}] or cells
    names = {n for n in cells[0].axes if axis in (n, *config.aliases.get(n, ()))}
    if len(cells) == 1 or (names and len({_apart_from(cell, names) for cell in cells}) == 1):
        with_it = [c for c in cells if values.NONE not in map(c.axes.get, names)] or cells
        return next((c for c in with_it if bad in map(c.axes.get, names)), with_it[-1])
    listing = "".join(f"\n  {cell.id}" for cell in cells[:10]) + "\n  ..." * (len(cells) > 10)
    raise UsageError(
        f"bisect works on one cell, and {len(cells)} could be meant; name one:{listing}"
    )


def starting_point(config: Config, engine: Engine, cell: Cell) -> Start:
    """The lock that the cell last failed with; else the one on disk; else a new one."""
    for folder in RunStore(config.root).newest_first():
        if (result := folder.cell(cell.id)) is None or result.status == "cancelled":
            continue
        if result.lock and (symptom := symptom_of(result)):
            job = job_from_record(config, engine, result)
            if job.lock.inputs == engine.resolver.lock_inputs(cell.spec, job.lock):
                env = job.env | {n: v for n, v in cell.env.items() if n != "PYTHONHASHSEED"}
                words = folder.header().record.pytest_args
                return Start(replace(job, env=env), folder.path.name, words, symptom.select)
        break
    locks = engine.locks
    if (lock := locks.current(cell)) is None:
        old = locks.nearest(cell)
        if old and cell.spec.as_of in (old.as_of, values.RELEASE):
            lock = engine.resolver.resolve(cell.spec, old.pins, commits=old.urls)
        else:
            lock = engine.resolver.resolve(cell.spec)
    return Start(make_job(config, cell, lock))


def known_good(store: RunStore, job: CellJob, package: str, bad: str) -> str | None:
    """The release nearest to `bad` that passed in this cell, or in one that differs only in it."""
    passed = {
        Version(result.packages[package])
        for result in sibling_results(store, job, package)
        if result.status == "passed" and not symptom_of(result)
    }
    older = [version for version in passed if version < Version(bad)]
    newer = [version for version in passed if version > Version(bad)]
    return str(max(older)) if older else str(min(newer)) if newer else None


def sibling_results(store: RunStore, job: CellJob, package: str) -> Iterator[CellResult]:
    """Yield the recorded results of a cell, and of those that differ from it only in `package`.

    The newest come first. Results that lack the package are left out.
    """
    cell = job.cell
    names = {n for n in cell.axes if package in (n, *job.aliases.get(n, ()))}
    for folder in store.newest_first():
        for planned in folder.header().planned:
            differing = {n for n, _ in planned.axes.items() ^ cell.axes.items()}
            if planned.matrix == cell.matrix and differing <= names:
                result = folder.cell(planned.id)
                if result and package in result.packages:
                    yield result


def _apart_from(cell: Cell, names: set[str]) -> object:
    axes = frozenset((name, label) for name, label in cell.axes.items() if name not in names)
    return cell.matrix, axes, cell.tests
