"""`run` with a debugger. One cell on this machine can have the terminal; several cannot."""

import argparse
import contextlib
import os
from collections.abc import Sequence

from msgspec.structs import replace

from compatmatrix.config.load import Config
from compatmatrix.errors import UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.pools import LocalPool
from compatmatrix.execute.pytest_run.ending import DEBUGGER_WITHOUT_TERMINAL
from compatmatrix.execute.pytest_run.foreground import asks_for_debugger
from compatmatrix.execute.runner import Options, run_cells
from compatmatrix.history.store import RunFolder
from compatmatrix.locking.locks import Locks
from compatmatrix.plan.cells import Cell
from compatmatrix.reports.text import Printer
from compatmatrix.results.record import CellResult, Run


def is_asked_for(arguments: argparse.Namespace, cells: Sequence[Cell]) -> bool:
    if not (cells and asks_for_debugger(arguments.pytest_args)):
        return False
    if len(cells) > 1 or arguments.scheduler:
        raise UsageError(
            "a debugger needs the terminal, which only one cell on this machine can have; "
            f"use `compatmatrix repro CELL -- --pdb`, with a cell such as {cells[0].id}"
        )
    return True


def can_reach_breakpoint(arguments: argparse.Namespace, run: Run) -> bool:
    """Return whether the only cell stopped at a `breakpoint()`, and a person is there."""
    if len(run.cells) != 1 or arguments.scheduler or not os.isatty(0):
        return False
    return any(test.message == DEBUGGER_WITHOUT_TERMINAL for test in run.cells[0].tests)


def run_in_foreground(
    config: Config,
    engine: Engine,
    locks: Locks,
    cells: Sequence[Cell],
    options: Options,
    out: Printer,
) -> tuple[Run, RunFolder]:
    pool = LocalPool(engine.runner, slots=1, use_cache=False)
    options = replace(options, foreground=True)
    with contextlib.redirect_stdout(out.stream):
        return run_cells(config, engine, locks, cells, pool, options, _NoProgress())


class _NoProgress:
    """pytest has the screen."""

    def progress(self, cell_id: str, doing: str) -> None:
        pass

    def finished(self, result: CellResult) -> None:
        pass
