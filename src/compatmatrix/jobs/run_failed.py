"""`run --failed`: only the tests that were red when their cell last ran."""

from typing import NoReturn

from msgspec.structs import replace

from compatmatrix.config.load import Config
from compatmatrix.errors import UsageError
from compatmatrix.execute.runner import Batch
from compatmatrix.history.queries import last_run
from compatmatrix.history.still_red import still_red
from compatmatrix.history.store import RunStore
from compatmatrix.locking.planning import Plan
from compatmatrix.plan.cells import with_producers
from compatmatrix.plan.selection import Selection
from compatmatrix.words import abbreviate


class RedCells:
    """The cells that are still red, as the recorded runs have it. There is at least one."""

    def __init__(self, config: Config, selection: Selection) -> None:
        self._config = config
        self._selection = selection
        self._damaged_records: list[str] = []
        store = RunStore(config.root, warn=self._damaged_records.append)
        # Where there is no readable run, `find` raises the error that says why.
        self._last_run = (last_run(store) or store.find()).path.name
        self._red = still_red(store)
        if not self._red:
            self._refuse("no cell was red when it last ran")

    def selection_to_plan(self) -> Selection:
        """Return the user's selection. If it names no cell or matrix, add the red matrices."""
        if self._selection.ids or self._selection.matrices:
            return self._selection
        red_matrices = {cell.matrix for cell in self._red.values()}
        matrices = tuple(name for name in self._config.matrices if name in red_matrices)
        return replace(self._selection, matrices=matrices)

    def narrow(self, batch: Batch, plan: Plan) -> Batch:
        """Return the batch with only its red cells, and in those only the red tests."""
        cells = [cell for cell in batch.cells if cell.id in self._red]
        is_selective = self._selection != Selection()
        warnings = [] if is_selective else self._warnings_on_unplanned_cells(plan)
        if not cells:
            which = "selected cell" if is_selective else "cell"
            self._refuse(warnings[0] if warnings else f"no {which} was red when it last ran")
        return replace(
            batch,
            cells=with_producers(cells),
            selected=frozenset(cell.id for cell in cells),
            select={cell.id: self._red[cell.id].tests for cell in cells},
            warnings=(*self._damaged_records, *warnings, *batch.warnings),
        )

    def _warnings_on_unplanned_cells(self, plan: Plan) -> list[str]:
        planned = {cell.id for matrix in plan.matrices for cell in matrix.cells}
        gone = [
            cell_id
            for cell_id, red in self._red.items()
            if cell_id not in planned and red.run == self._last_run
        ]
        if not gone:
            return []
        return [
            f"red in the last run, and not in this plan: {abbreviate(gone, limit=5)}; give that "
            "run's --strategy, or use `compatmatrix repro CELL`"
        ]

    def _refuse(self, why: str) -> NoReturn:
        raise UsageError("; ".join([f"nothing to repeat: {why}", *self._damaged_records]))
