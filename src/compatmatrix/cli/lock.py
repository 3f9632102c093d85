"""`compatmatrix lock`."""

import argparse
from concurrent.futures import ThreadPoolExecutor

from compatmatrix.cli import shared
from compatmatrix.config.load import Config
from compatmatrix.errors import CancelledError, ExitCode, NoVerdictError, UsageError, suggestion
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import blank_result, make_job
from compatmatrix.files import relative_path
from compatmatrix.locking.lockfile import Lock
from compatmatrix.locking.locks import Locks, Upgrade
from compatmatrix.locking.planning import MatrixPlan, Plan, make_plan
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.chosen import Clash, Labels
from compatmatrix.processes.interrupts import interruptible
from compatmatrix.reports.layout import first
from compatmatrix.reports.text import Printer
from compatmatrix.results.verdicts import Judge
from compatmatrix.shared.conditions import normalise

EXAMPLES = """
  compatmatrix lock                  # write the locks that are missing or out of date
  compatmatrix lock --upgrade numpy  # take in new releases of numpy, and of nothing else
  compatmatrix lock --check          # in CI: exit 2 if a lock is out of date
"""
_RESOLVERS = 4
_PAIRS_LISTED = 10
_CLASHES_LISTED = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)
    shared.add_strategy(parser)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--upgrade",
        nargs="?",
        const="",
        action="append",
        metavar="PKG",
        help="take in new releases, of every package or of this one (repeatable)",
    )
    mode.add_argument("--check", action="store_true", help="write nothing; fail if out of date")
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    config, out = shared.config(arguments), shared.printer(arguments)
    selection = shared.selection(arguments)
    upgrade = _upgrade(config, arguments.upgrade)
    engine = Engine(config.root, upgrade=upgrade)
    plan = make_plan(
        config, engine.resolver, engine.locks, selection, arguments.strategy, arguments.check
    )
    locks = engine.locks
    if arguments.check:
        locks.require(plan.cells)
    _check_upgrade_names(arguments.upgrade or [], config, plan, locks)
    outcomes = _lock_all(engine, locks, plan.cells)
    faults = {name: str(o) for name, o in outcomes.items() if isinstance(o, NoVerdictError)}
    removed: list[str] = []
    if not arguments.check:
        plan.save()
        if not (selection.ids or selection.where or arguments.strategy or faults):
            removed = _remove_unused(locks, plan)
    conflicts = {n: o.conflict for n, o in outcomes.items() if isinstance(o, Lock) and o.conflict}
    changes = sorted(locks.changes, key=lambda change: change.name)

    for matrix in plan.matrices:
        _print_plan(out, matrix)
    for change in changes:
        out.line(change.name, ": ", (change.describe(), "bold red" if change.broke else ""))
    for name in sorted(conflicts.keys() - {change.name for change in changes}):
        out.line(f"{name}: conflict: {conflicts[name]}")
    for name in removed:
        out.line(f"{name}: removed")
    for name, message in faults.items():
        out.line(name, ": ", ("error: ", "bold yellow"), message)
    for warning in plan.warnings:
        out.warning(warning)
    locked = len(outcomes) - len(faults)
    out.line(f"{locked} locked, {len(changes)} changed, {len(conflicts)} in conflict")
    if arguments.json:
        shared.print_json(
            {
                "format": 1,
                "changed": [
                    {"lock": c.name, "path": c.path, "change": c.describe(), "broke": c.broke}
                    for c in changes
                ],
                "removed": removed,
                "conflicts": conflicts,
                "errors": faults,
                "coverage": plan.coverage(),
            }
        )
    if any(_fails_a_run(config, cell, outcomes[cell.lock_name]) for cell in plan.cells):
        return ExitCode.FAILED
    return ExitCode.NO_VERDICT if faults else ExitCode.OK


def _upgrade(config: Config, names: list[str] | None) -> Upgrade | None:
    if names is None:
        return None
    given = [] if "" in names else [normalise(name) for name in names]
    return Upgrade(
        frozenset(dist for name in given for dist in [name, *config.aliases.get(name, ())])
    )


def _check_upgrade_names(names: list[str], config: Config, plan: Plan, locks: Locks) -> None:
    stored = [locks.nearest(cell) for cell in plan.cells] if any(names) else []
    known = {name for lock in stored if lock for name in (*lock.pins, *lock.urls)}
    known |= {name for cell in plan.cells for name in cell.facts}
    for name in filter(None, names if all(stored) else ()):
        if known.isdisjoint([normalise(name), *config.aliases.get(normalise(name), ())]):
            raise UsageError(f"no lock has {name!r}; {suggestion(name, sorted(known), 'packages')}")


def _lock_all(engine: Engine, locks: Locks, cells: list[Cell]) -> dict[str, Lock | NoVerdictError]:
    def lock_one(cell: Cell) -> Lock | NoVerdictError:
        if engine.cancel.is_set():
            raise CancelledError("interrupted")
        try:
            return locks.ensure(cell)
        except NoVerdictError as error:
            return error

    distinct = {cell.lock_name: cell for cell in cells}
    with interruptible(engine.cancel), ThreadPoolExecutor(_RESOLVERS) as pool:
        return dict(zip(distinct, pool.map(lock_one, distinct.values()), strict=True))


def _remove_unused(locks: Locks, plan: Plan) -> list[str]:
    unused = [p for m in plan.matrices for p in locks.unused(m.name, m.cells + m.other_cells)]
    for path in unused:
        path.unlink()
    return [path.stem for path in unused]


def _fails_a_run(config: Config, cell: Cell, lock: Lock | NoVerdictError) -> bool:
    if isinstance(lock, NoVerdictError) or not lock.conflict:
        return False
    judge = Judge(blank_result(make_job(config, cell, lock)), config.bugs, config.aliases)
    result = judge.untested("conflict", "resolve", lock.conflict, lock.derivation)
    return result.is_red and not result.allowed


def _print_plan(out: Printer, matrix: MatrixPlan) -> None:
    for question, picked in matrix.new.picks.items():
        old = matrix.old.picks.get(question, ())
        moves = [f"+{v}" for v in picked if v not in old] + [
            f"-{v}" for v in old if v not in picked
        ]
        if moves:
            out.line(f"{matrix.name}: {question}: {' '.join(moves)}")
    if matrix.chosen:
        _print_gaps(out, matrix, "cannot exist", matrix.chosen.impossible, matrix.chosen.clashes)
        _print_gaps(out, matrix, "undecided", matrix.chosen.undecided, [])


def _print_gaps(
    out: Printer, matrix: MatrixPlan, title: str, pairs: list[Labels], clashes: list[list[Clash]]
) -> None:
    if pairs:
        out.line(f"{matrix.name}: {title} ({len(pairs)}; all are in {relative_path(matrix.path)})")
    for number, pair in enumerate(pairs[:_PAIRS_LISTED]):
        out.line("  ", " with ".join(f"{name} {value}" for name, value in pair.items()))
        behind = clashes[number] if number < len(clashes) else []
        reasons = list(dict.fromkeys(clash.reason for clash in behind))
        for reason in first(reasons, _CLASHES_LISTED):
            out.line("    ", (reason, "dim"))
