"""The `lock` job: resolve each environment into a lock file, and say what changed."""

from concurrent.futures import ThreadPoolExecutor

import msgspec
from msgspec.structs import replace

from compatmatrix.config.load import Config
from compatmatrix.config.models import Strategy
from compatmatrix.diagnose.reach import Place, places_of
from compatmatrix.errors import CancelledError, ExitCode, NoVerdictError, UsageError, suggestion
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import blank_result, make_job
from compatmatrix.files import relative_path
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.jobs.list import Gaps, gaps_of
from compatmatrix.locking.lockfile import Lock
from compatmatrix.locking.locks import Locks, Upgrade
from compatmatrix.locking.planning import Plan, make_plan
from compatmatrix.machine import platform_named
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.selection import Selection
from compatmatrix.processes.interrupts import interruptible
from compatmatrix.results.record import EXIT_CODES, RunStatus
from compatmatrix.results.verdicts import Judge
from compatmatrix.shared.conditions import is_of_producer, normalise

_RESOLVERS = 4


class LockOptions(msgspec.Struct, frozen=True, kw_only=True):
    selection: Selection = Selection()
    strategy: Strategy | None = None
    upgrade: tuple[str, ...] | None = None
    """The packages whose new releases to take in. Empty means all, and None means none."""
    check: bool = False
    """Write nothing, and refuse a lock that is out of date."""
    platform: str | None = None
    """The platform to lock for, if it is not this machine's."""


class LockChange(msgspec.Struct, frozen=True):
    lock: str
    path: str
    change: str
    broke: bool
    """It resolved before, and is now in conflict."""


class PickChange(msgspec.Struct, frozen=True):
    """How the releases that a range stands for have moved."""

    matrix: str
    range: str
    added: list[str]
    removed: list[str]


class LockResult(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    status: RunStatus
    platform: str
    locked: int
    """How many locks the selected cells have, changed or not."""
    changed: list[LockChange]
    picks: list[PickChange]
    removed: list[str]
    conflicts: dict[str, str]
    """By lock, why its versions cannot be installed together."""
    errors: dict[str, str]
    """By lock, why the resolver gave no answer."""
    coverage: dict[str, Gaps]
    plans: dict[str, str]
    """For each matrix in `coverage`, the file that holds its chosen cells."""
    warnings: list[str]

    @property
    def exit_code(self) -> ExitCode:
        return EXIT_CODES[self.status]


def lock(invocation: Invocation, options: LockOptions) -> LockResult:
    if options.check and options.upgrade is not None:
        raise UsageError("--check writes nothing, so it cannot go with --upgrade")
    config = invocation.config()
    platform = None if options.platform is None else platform_named(options.platform)
    with invocation.engine(upgrade=_upgrade(config, options.upgrade), platform=platform) as engine:
        plan = make_plan(
            config,
            engine.resolver,
            engine.locks,
            options.selection,
            options.strategy,
            options.check,
        )
        if options.check:
            engine.locks.require(plan.cells)
        if options.upgrade:
            _check_upgrade_names(options.upgrade, config, plan, engine.locks)
        locks, errors = _lock_all(engine, plan.cells)
        removed = []
        if not options.check:
            plan.save()
            if _has_whole_matrices(options) and not errors:
                removed = _remove_unused(engine.locks, plan)
        changes = sorted(engine.locks.changes, key=lambda change: change.name)
    return LockResult(
        status=_status(config, plan, locks, engine.platform),
        platform=engine.platform,
        locked=len(locks),
        changed=[LockChange(c.name, c.path, c.describe(), c.broke) for c in changes],
        picks=_pick_changes(plan),
        removed=removed,
        conflicts={name: lock.conflict for name, lock in locks.items() if lock.conflict},
        errors=errors,
        coverage=gaps_of(plan),
        plans={m.name: relative_path(m.path) for m in plan.matrices if m.chosen},
        warnings=plan.warnings,
    )


def _upgrade(config: Config, names: tuple[str, ...] | None) -> Upgrade | None:
    if names is None:
        return None
    return Upgrade(frozenset(dist for name in names for dist in _distributions(config, name)))


def _distributions(config: Config, name: str) -> list[str]:
    """Return a package's name, and the distributions that it is a short name for."""
    normal = normalise(name)
    return [normal, *config.aliases.get(normal, ())]


def _check_upgrade_names(names: tuple[str, ...], config: Config, plan: Plan, locks: Locks) -> None:
    known = {name for cell in plan.cells for name in cell.facts if not is_of_producer(name)}
    for cell in plan.cells:
        stored = locks.nearest(cell)
        if stored is None:
            return  # A lock that is not there yet may come to have any package.
        known.update(stored.pins, stored.urls)
    for name in names:
        if known.isdisjoint(_distributions(config, name)):
            raise UsageError(f"no lock has {name!r}; {suggestion(name, sorted(known), 'packages')}")


def _lock_all(engine: Engine, cells: list[Cell]) -> tuple[dict[str, Lock], dict[str, str]]:
    """Return the locks, and the errors of those that could not be made. Both are by name."""

    def lock_one(cell: Cell) -> Lock | str:
        if engine.cancel.is_set():
            raise CancelledError("interrupted")
        try:
            return engine.locks.ensure(cell)
        except NoVerdictError as error:
            return str(error)

    distinct = {cell.lock_name: cell for cell in cells}
    with interruptible(engine.cancel), ThreadPoolExecutor(_RESOLVERS) as pool:
        outcomes = dict(zip(distinct, pool.map(lock_one, distinct.values()), strict=True))
    locks = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, Lock)}
    errors = {name: outcome for name, outcome in outcomes.items() if isinstance(outcome, str)}
    return locks, errors


def _has_whole_matrices(options: LockOptions) -> bool:
    return not (options.selection.ids or options.selection.where or options.strategy)


def _remove_unused(locks: Locks, plan: Plan) -> list[str]:
    removed = []
    for matrix in plan.matrices:
        for path in locks.unused(matrix.name, matrix.cells + matrix.other_cells):
            path.unlink()
            removed.append(path.stem)
    return removed


def _status(config: Config, plan: Plan, locks: dict[str, Lock], platform: str) -> RunStatus:
    locked_cells = [cell for cell in plan.cells if cell.lock_name in locks]
    in_conflict = [cell for cell in locked_cells if locks[cell.lock_name].conflict]
    places = places_of(config, in_conflict, lambda cell: locks.get(cell.lock_name), platform)
    for cell in in_conflict:
        if _would_fail_a_run(config, cell, locks[cell.lock_name], places[cell.id]):
            return "failed"
    return "passed" if len(locked_cells) == len(plan.cells) else "error"


def _would_fail_a_run(config: Config, cell: Cell, lock: Lock, place: Place) -> bool:
    """Return whether the lock's conflict is neither allowed nor a known bug."""
    of_producer = {name: value for name, value in place.facts.items() if is_of_producer(name)}
    blank = replace(blank_result(make_job(config, cell, lock)), producer_facts=of_producer)
    judge = Judge(blank, config.bugs, config.aliases)
    result = judge.untested("conflict", "resolve", lock.conflict, lock.derivation)
    return result.is_red and not result.allowed


def _pick_changes(plan: Plan) -> list[PickChange]:
    changes = []
    for matrix in plan.matrices:
        for question, new in matrix.new.picks.items():
            old = matrix.old.picks.get(question, ())
            added = [version for version in new if version not in old]
            removed = [version for version in old if version not in new]
            if added or removed:
                changes.append(PickChange(matrix.name, question, added, removed))
    return changes
