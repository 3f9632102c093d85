"""`compatmatrix run --failed`."""

import argparse

from msgspec.structs import replace

from compatmatrix.cli import shared
from compatmatrix.config.load import Config
from compatmatrix.errors import UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.runner import Options
from compatmatrix.history.still_red import still_red
from compatmatrix.history.store import RunStore
from compatmatrix.locking.planning import Plan, make_plan
from compatmatrix.reports.layout import first, plural


def plan_failed(
    arguments: argparse.Namespace, config: Config, engine: Engine, options: Options
) -> tuple[Plan, Options]:
    damaged: list[str] = []
    store = RunStore(config.root, warn=damaged.append)
    selection = shared.selection(arguments)
    newest = next(store.newest_first(), None) or store.find()
    last = newest.path.name
    red = still_red(store)
    if not red:
        raise UsageError(
            "; ".join(["nothing to repeat: no cell was red when it last ran", *damaged])
        )
    narrowed = bool(selection.ids or selection.matrices or selection.where)
    if not (selection.ids or selection.matrices):
        matrices = {cell.matrix for cell in red.values()}
        selection = replace(selection, matrices=tuple(m for m in config.matrices if m in matrices))
    plan = make_plan(
        config, engine.resolver, engine.locks, selection, arguments.strategy, arguments.locked
    )
    cells = [cell for cell in plan.cells if cell.id in red]
    planned = {cell.id for matrix in plan.matrices for cell in matrix.cells}
    gone = [c for c in red if c not in planned and red[c].run == last and not narrowed]
    warnings = [
        f"red in the last run, and not in this plan: {', '.join(first(gone, 5))}; give that "
        "run's --strategy, or use `compatmatrix repro CELL`"
    ] * bool(gone)
    if not cells:
        why = f"no {'selected ' * narrowed}cell was red when it last ran"
        raise UsageError(
            "; ".join([f"nothing to repeat: {warnings[0] if warnings else why}", *damaged])
        )
    shared.printer(arguments).line(
        (f"repeating what was red in {plural(len(cells), 'cell')}", "dim")
    )
    select = {cell.id: red[cell.id].tests for cell in cells}
    options = replace(options, select=select, warnings=(*options.warnings, *damaged, *warnings))
    return replace(plan, cells=cells), options
