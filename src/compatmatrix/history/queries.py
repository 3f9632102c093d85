"""Questions about earlier runs. Code outside `history` asks these, and never walks the runs."""

import itertools
from collections.abc import Callable, Iterator, Sequence

from msgspec.structs import replace

from compatmatrix.history.store import RunFolder, RunStore
from compatmatrix.results.record import CellResult, Planned, Run

_RECENT_RUNS = 20


def last_run(store: RunStore) -> RunFolder | None:
    return next(store.newest_first(), None)


def last_pass(
    store: RunStore, cell_id: str, before: str | None = None
) -> tuple[str, CellResult] | None:
    """Return the id of the newest run in which all of a cell passed, and the cell's result."""
    for folder in store.newest_first(before):
        cell = folder.cell(cell_id)
        if cell and cell.status == "passed" and not cell.partial:
            return folder.path.name, cell
    return None


def results_where(
    store: RunStore, choose: Callable[[Sequence[Planned]], Sequence[Planned]]
) -> Iterator[tuple[RunFolder, CellResult]]:
    """Yield the results of the cells that `choose` picks from each run, the newest run first."""
    for folder in store.newest_first():
        for planned in choose(folder.header().planned):
            if result := folder.cell(planned.id):
                yield folder, result


def last_result(store: RunStore, cell_id: str) -> tuple[RunFolder, CellResult] | None:
    """Return a cell's newest result that was not cancelled, and the run that has it."""
    for folder in store.newest_first():
        result = folder.cell(cell_id)
        if result and result.status != "cancelled":
            return folder, result
    return None


def run_before(store: RunStore, run: Run) -> Run | None:
    """Return the earlier run that is best compared with this one.

    That is the latest that had all its cells, or else the latest that had any, or else the latest.
    """
    cell_ids = {cell.id for cell in run.cells}
    latest = None
    overlapping = None
    for folder in store.newest_first(run.run):
        planned = {cell.id for cell in folder.header().planned}
        if cell_ids <= planned:
            return folder.load()
        if cell_ids & planned:
            overlapping = overlapping or folder
        latest = latest or folder
    best = overlapping or latest
    return best.load() if best else None


def recent_cell_ids(store: RunStore) -> set[str]:
    return {cell.id for folder in _recent(store) for cell in folder.header().planned}


def recent_results(store: RunStore, before: str | None = None) -> list[CellResult]:
    """Return every result of the recent runs, the newest run first."""
    return [cell for folder in _recent(store, before) for cell in folder.load().cells]


def standing_results(store: RunStore) -> Iterator[CellResult]:
    """Yield the latest outcome that recent runs have of each test, under its cell's latest lock.

    A cell comes more than once if its tests were last run at different times.
    """
    seen_tests: dict[str, set[str]] = {}
    latest_locks: dict[str, str] = {}
    for cell in recent_results(store):
        if cell.status == "cancelled" or latest_locks.setdefault(cell.id, cell.lock) != cell.lock:
            continue
        is_first = cell.id not in seen_tests
        seen = seen_tests.setdefault(cell.id, set())
        tests = tuple(test for test in cell.tests if test.id not in seen)
        seen.update(test.id for test in tests)
        if tests or is_first:
            yield replace(cell, tests=tests)


def _recent(store: RunStore, before: str | None = None) -> Iterator[RunFolder]:
    return itertools.islice(store.newest_first(before), _RECENT_RUNS)
