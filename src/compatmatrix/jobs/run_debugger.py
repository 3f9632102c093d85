"""`run` with a debugger. One cell on this machine can have the terminal; several cannot."""

import os

from msgspec.structs import replace

from compatmatrix.config.load import Config
from compatmatrix.errors import UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.pools import LocalPool
from compatmatrix.execute.pytest_run.ending import DEBUGGER_WITHOUT_TERMINAL
from compatmatrix.execute.pytest_run.foreground import asks_for_debugger
from compatmatrix.execute.runner import Batch, run_cells
from compatmatrix.history.store import RunFolder
from compatmatrix.results.record import CellResult, Run


def is_asked_for(batch: Batch, may_debug: bool) -> bool:
    """Return whether pytest's arguments ask for a debugger, and refuse one that cannot be had."""
    if not (batch.cells and asks_for_debugger(batch.pytest_args)):
        return False
    if len(batch.cells) > 1 or not may_debug:
        raise UsageError(
            "a debugger needs the terminal, which only one cell on this machine can have; "
            f"use `compatmatrix repro CELL -- --pdb`, with a cell such as {batch.cells[0].id}"
        )
    return True


def met_a_breakpoint(run: Run) -> bool:
    """Return whether the only cell stopped at a `breakpoint()`, and a person is there."""
    if len(run.cells) != 1 or not os.isatty(0):
        return False
    return any(test.message == DEBUGGER_WITHOUT_TERMINAL for test in run.cells[0].tests)


def run_in_foreground(config: Config, engine: Engine, batch: Batch) -> tuple[Run, RunFolder]:
    pool = LocalPool(engine.cell_runner, slots=1, use_cache=False)
    return run_cells(config, engine, replace(batch, foreground=True), pool, _NoProgress())


class _NoProgress:
    """An observer that shows nothing, since pytest has the screen."""

    def progress(self, cell_id: str, doing: str) -> None:
        pass

    def finished(self, result: CellResult) -> None:
        pass
