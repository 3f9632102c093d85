"""The one cell that `repro`, `env` or `exec` works on."""

from collections.abc import Sequence
from pathlib import Path

from compatmatrix.config.load import Config
from compatmatrix.errors import UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.files import write_whole
from compatmatrix.history.store import RunStore
from compatmatrix.locking.planning import make_plan
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.selection import C, Selection
from compatmatrix.words import abbreviate


def planned_cell(config: Config, engine: Engine, selection: Selection, command: str) -> Cell:
    """Return the one cell of today's plan that is selected."""
    return only(make_plan(config, engine.resolver, engine.locks, selection).selected, command)


def only(cells: Sequence[C], command: str) -> C:
    if len(cells) > 1:
        listing = abbreviate([cell.id for cell in cells], limit=10, separator="\n  ")
        raise UsageError(f"`{command}` takes one cell; name one of these:\n  {listing}")
    return cells[0]


def scratch_folder(config: Config, cell_id: str) -> Path:
    """Return a folder for the cell's files, outside the history that triage and `--failed` read."""
    home = RunStore(config.root).state / "repro"
    write_whole(home / ".gitignore", "*\n")
    (home / cell_id).mkdir(exist_ok=True)
    return home / cell_id
