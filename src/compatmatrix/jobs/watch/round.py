"""One round of `watch`: a first look at the red and edited tests, and then a whole run."""

import os
import threading
from collections.abc import Callable, Mapping
from pathlib import Path

from msgspec.structs import replace

from compatmatrix.builds.sources import Sources
from compatmatrix.config.load import Config
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.pools import LocalPool
from compatmatrix.execute.runner import Batch, run_cells
from compatmatrix.execute.warm.parents import Parents
from compatmatrix.jobs import run_debugger
from compatmatrix.jobs.watch.interface import WatchObserver, WatchOptions
from compatmatrix.jobs.watch.order import Order
from compatmatrix.jobs.watch.records import Staging
from compatmatrix.locking.planning import make_plan
from compatmatrix.plan.cells import with_producers
from compatmatrix.results.record import RED_OUTCOMES, CellResult, Run, planned


class Round:
    """One thread calls `run`, and another may call the rest meanwhile."""

    def __init__(
        self,
        config: Config,
        parents: Parents,
        options: WatchOptions,
        order: Order,
        staging: Staging,
        observer: WatchObserver,
    ) -> None:
        self.cancel = threading.Event()
        self._config = config
        self._options = options
        self._order = order
        self._staging = staging
        self._observer = observer
        self._engine = Engine(config.root, cancel=self.cancel, parents=parents)
        self._cell_runner = self._engine.cell_runner
        self._telling = threading.Lock()
        self._is_outdated = False

    def run(self) -> Run:
        with self._engine:
            return self._run()

    def outdate(self) -> None:
        """Tell the observer of no further result."""
        with self._telling:
            self._is_outdated = True

    def abandon(self) -> None:
        self.outdate()
        self.cancel.set()

    def scans(self) -> Mapping[tuple[Path, ...], Sources]:
        """Return the user's files as the round found them, by the places that it looked in."""
        return self._engine.scanner.scans.copy()

    def wrote(self, paths: set[str]) -> set[str]:
        """Return those of the changed files that the round itself is known to have written."""
        reports = paths.intersection(map(str, self._engine.scanner.not_sources))
        return reports | self._cell_runner.writes.among(paths) | self._own_locks(paths)

    def _own_locks(self, paths: set[str]) -> set[str]:
        locks = self._engine.locks
        stems = {os.path.splitext(os.path.abspath(change.path))[0] for change in locks.changes}
        return {
            path
            for path in paths
            if Path(path).is_relative_to(locks.path)
            if os.path.splitext(path)[0] in stems or os.path.basename(path) == "plan.json"
        }

    def _run(self) -> Run:
        batch = self._plan()
        self._tell(lambda: self._observer.started([planned(cell) for cell in batch.cells]))
        pool = LocalPool(self._cell_runner, self._options.jobs)
        if first := self._order.first_look(batch):
            cells = with_producers(cell for cell in batch.cells if cell.id in first)
            look = replace(batch, cells=cells, selected=frozenset(first), select=first)
            observer = _CellObserver(self._progress_of_look, self._looked)
            run_cells(self._config, self._engine, look, pool, observer, self._staging.first_look)
        observer = _CellObserver(self._observer.progress, self._finished)
        run, _ = run_cells(self._config, self._engine, batch, pool, observer, self._staging.whole)
        for change in sorted(self._engine.locks.changes, key=lambda change: change.name):
            if change.old:
                self._observer.note(f"locked {change.name}: {change.describe()}")
        return run

    def _plan(self) -> Batch:
        engine = self._engine
        options = self._options
        plan = make_plan(
            self._config, engine.resolver, engine.locks, options.selection, options.strategy
        )
        batch = Batch(
            cells=plan.cells,
            selected=frozenset(cell.id for cell in plan.selected),
            pytest_args=options.pytest_args,
            cold=options.cold,
            urgency=self._order.urgency(plan.cells),
            warnings=tuple(plan.warnings),
        )
        run_debugger.is_asked_for(batch, may_debug=False)
        plan.save()
        return batch

    def _progress_of_look(self, cell_id: str, doing: str) -> None:
        is_test = doing.startswith("test ")
        self._observer.progress(cell_id, f"first look: {doing}" if is_test else doing)

    def _looked(self, result: CellResult) -> None:
        """Only a red test is news. Some of a cell's tests prove nothing else about the cell."""
        self._observer.progress(result.id, "waiting")
        if result.is_red and any(test.outcome in RED_OUTCOMES for test in result.tests):
            self._tell(lambda: self._observer.failed_early(result))

    def _finished(self, result: CellResult) -> None:
        if result.status != "cancelled":
            self._order.note_result(result)
            self._tell(lambda: self._observer.finished(result))

    def _tell(self, call: Callable[[], None]) -> None:
        with self._telling:
            if not self._is_outdated:
                call()


class _CellObserver:
    def __init__(
        self, progress: Callable[[str, str], None], finished: Callable[[CellResult], None]
    ) -> None:
        self._progress = progress
        self._finished = finished

    def progress(self, cell_id: str, doing: str) -> None:
        self._progress(cell_id, doing)

    def finished(self, result: CellResult) -> None:
        self._finished(result)
