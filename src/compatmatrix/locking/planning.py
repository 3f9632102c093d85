"""Makes a plan. What only the index or the resolver can say is locked in `plan.json`."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import msgspec

from compatmatrix.cache import cache_folder
from compatmatrix.config import values
from compatmatrix.config.load import Config
from compatmatrix.config.models import Strategy
from compatmatrix.config.producers import producers_of
from compatmatrix.errors import NoSuchCellError, NoVerdictError, UsageError
from compatmatrix.files import digest, read_text, relative_path, write_whole
from compatmatrix.locking.inputs_digest import inputs_digest
from compatmatrix.locking.lock_folder import lock_folder_warnings
from compatmatrix.locking.locks import Locks, lock_command
from compatmatrix.locking.resolver import Resolver
from compatmatrix.machine import system_of
from compatmatrix.plan.axes import PythonQuestion, Question, label_of, pick
from compatmatrix.plan.cells import AxisPackage, Cell, EnvironmentSpec, with_producers
from compatmatrix.plan.chosen import Chosen, points
from compatmatrix.plan.namesakes import refuse_namesakes
from compatmatrix.plan.planner import Host, Planner, alters, index_options
from compatmatrix.plan.selection import Selection, check_matrices, select
from compatmatrix.shared.conditions import seen_by_consumer, with_short_names
from compatmatrix.shared.pythons import running_python, without_patch

FORMAT = 1


class LockedRows(msgspec.Struct, frozen=True):
    inputs: str
    chosen: Chosen


class PlanLock(msgspec.Struct, frozen=True):
    format: int = FORMAT
    picks: dict[str, tuple[str, ...]] = {}
    strategies: dict[str, LockedRows] = {}


class MatrixPlan(msgspec.Struct, frozen=True):
    name: str
    cells: list[Cell]
    chosen: Chosen | None
    """What the strategy chose. It is None under the full strategy."""
    warnings: list[str]
    path: Path
    old: PlanLock
    new: PlanLock
    other_cells: list[Cell]
    """The cells of the strategies that are locked, whose lock files must be kept too."""

    def save(self) -> None:
        if self.new == PlanLock():
            self.path.unlink(missing_ok=True)
        elif self.new != self.old or not self.path.exists():
            write_whole(self.path, msgspec.json.format(msgspec.json.encode(self.new)) + b"\n")


class Plan(msgspec.Struct, frozen=True):
    cells: list[Cell]
    """The cells that are selected, and the producers that those need."""
    selected: list[Cell]
    matrices: list[MatrixPlan]
    folder_warnings: list[str] = []

    @property
    def warnings(self) -> list[str]:
        of_matrices = [warning for matrix in self.matrices for warning in matrix.warnings]
        return of_matrices + self.folder_warnings

    def save(self) -> None:
        for matrix in self.matrices:
            matrix.save()


def make_plan(
    config: Config,
    resolver: Resolver,
    locks: Locks,
    selection: Selection,
    strategy: Strategy | None = None,
    locked: bool = False,
) -> Plan:
    """Return the plan of the selected cells, unsaved. With `locked`, the index is not asked."""
    check_matrices(selection.matrices, config.matrices)

    pins_by_lock: dict[str, dict[str, str]] = {}

    def locked_versions(cell: Cell) -> dict[str, str]:
        if cell.lock_name not in pins_by_lock:
            lock = locks.nearest(cell)
            pins = lock.pins if lock else {}
            pins_by_lock[cell.lock_name] = with_short_names(pins, config.aliases)
        versions = pins_by_lock[cell.lock_name] | {"platform": system_of(resolver.platform)}
        if cell.producer:
            versions |= seen_by_consumer(cell.producer.matrix, locked_versions(cell.producer))
        return versions

    def views(cell: Cell) -> list[dict[str, str]]:
        return [cell.facts, cell.facts | cell.all_axes, locked_versions(cell)]

    def planned(names: Sequence[str]) -> Plan:
        matrices = _plan_matrices(config, resolver, locks, names, strategy, locked)
        refuse_namesakes((cell for matrix in matrices for cell in matrix.cells), config.path)
        asked_for = [cell for matrix in matrices if matrix.name in names for cell in matrix.cells]
        selected = select(asked_for, selection, views)
        warnings = lock_folder_warnings(config.root, locks.path)
        return Plan(with_producers(selected), selected, matrices, warnings)

    if selection.matrices or not selection.ids:
        return planned(selection.matrices or config.default)
    # An id may belong to any matrix, but only the ones that it can mean are worth planning.
    likely: list[str] = []
    for cell_id in selection.ids:
        named = [name for name in config.matrices if cell_id.startswith(f"{name}-")]
        likely += named or config.default
    try:
        return planned(likely)
    except NoSuchCellError:
        if set(likely) == set(config.matrices):
            raise
    return planned(list(config.matrices))


def _plan_matrices(
    config: Config,
    resolver: Resolver,
    locks: Locks,
    names: Sequence[str],
    strategy: Strategy | None,
    locked: bool,
) -> list[MatrixPlan]:
    """Plan the named matrices, each after the ones that it consumes."""
    plans: dict[str, MatrixPlan] = {}
    for wanted in names:
        for name in [*reversed(producers_of(wanted, config.matrices)), wanted]:
            if name not in plans:
                consumed = config.matrices[name].consumes
                producer = plans[consumed] if consumed else None
                planning = _Planning(config, resolver, locks, name, locked)
                plans[name] = planning.plan(strategy, producer.cells if producer else [])
    return list(plans.values())


class _Planning:
    """Plans one matrix, with the answers in its `plan.json` wherever they still hold."""

    def __init__(
        self, config: Config, resolver: Resolver, locks: Locks, name: str, locked: bool
    ) -> None:
        self.config = config
        self.resolver = resolver
        self.name = name
        self.locked = locked
        self.upgrade = locks.upgrade
        self.matrix = config.matrices[name]
        self.options = index_options(config, name)
        as_of = self.matrix.as_of
        self.as_of = None if as_of == values.RELEASE else as_of
        self.path = locks.folder(name) / "plan.json"
        self.old = _read_nearest(self.path)
        self.is_borrowed = not (locked or self.path.is_file())
        """The old plan is another platform's, whose wheels may have given other answers."""
        self.picks: dict[str, tuple[str, ...]] = {}

    def plan(self, override: Strategy | None, producer_cells: list[Cell]) -> MatrixPlan:
        host = Host(_host_python(), self.resolver.platform)
        planner = Planner(self.config, self.name, host, self._ask, producer_cells)
        strategy = override or self.matrix.strategy
        inputs = self._inputs(planner) if strategy != "full" or self.old.strategies else ""
        strategies = dict(self.old.strategies)
        chosen = None
        warnings = []
        if not planner.has_product:
            cells = planner.cells([])
        elif strategy == "full" or not planner.axes:
            cells = planner.cells(planner.product())
        else:
            chosen = self._choose(planner, strategy, inputs)
            strategies[strategy] = LockedRows(inputs, chosen)
            cells = planner.cells(points(planner, chosen.rows))
            if strategy == "pairwise":
                warnings += _values_left_out(planner, cells)
            if chosen.undecided:
                warnings.append(
                    f"matrix.{self.name}: {len(chosen.undecided)} combinations are undecided, so "
                    f"{strategy} coverage may have gaps; `compatmatrix lock` lists them"
                )
        others = _locked_cells(planner, strategies.values(), inputs)
        warnings += planner.idle_rules()
        # A narrower plan asks fewer questions, and must not drop the answers that others need.
        picks = self.old.picks | self.picks if override and not self.is_borrowed else self.picks
        new = PlanLock(FORMAT, dict(sorted(picks.items())), strategies)
        return MatrixPlan(self.name, cells, chosen, warnings, self.path, self.old, new, others)

    def _ask(self, question: Question | PythonQuestion) -> tuple[str, ...]:
        """Return the versions that answer an axis's question, from the old plan if it has them."""
        key = f"{question}, as of {self.as_of}" if self.as_of else str(question)
        if isinstance(question, PythonQuestion):
            return self._auto_python(question, key)
        if question.dist != "python" and (settings := self._settings_for(question.dist)):
            key += f", with uv's settings {digest(settings)[:8]}"
        if key not in self.picks:
            again = self.upgrade is not None and self.upgrade.covers(question.dist)
            if key not in self.old.picks or again:
                self.picks[key] = self._look_up(question)
            elif question.python and self.is_borrowed:
                prefer = self.old.picks[key]
                self.picks[key] = self._newest_for_python(question, question.python, prefer)
            else:
                self.picks[key] = self.old.picks[key]
        return self.picks[key]

    def _auto_python(self, question: PythonQuestion, key: str) -> tuple[str, ...]:
        if key in self.picks:
            return self.picks[key]
        dists = ["python", *(package.dist for package in question.packages if package.floats)]
        again = self.upgrade is not None and any(map(self.upgrade.covers, dists))
        known = () if again else self.old.picks.get(key, ())
        if known and not self.is_borrowed:
            self.picks[key] = known
        else:
            from compatmatrix.locking.auto_python import auto_python

            self._must_be_unlocked('the Pythons that "auto" stands for')
            releases = self.resolver.releases(self.options)
            cut_off = values.cut_off(self.as_of) if self.as_of else None
            interpreters = self.resolver.interpreters
            platform = self.resolver.platform
            python = auto_python(
                question.packages, releases, interpreters, cut_off, platform, known
            )
            # With no Python that fits, any will do to have the resolver say why.
            self.picks[key] = (python or _host_python(),)
        return self.picks[key]

    def _settings_for(self, dist: str) -> dict[str, object]:
        """Return those of the project's uv settings that decide which releases are listed."""
        deciding = self.resolver.indexes.project_settings(self.options).deciding()
        keys = ("exclude-newer", "exclude-newer-package", "torch-backend")
        settings = {key: deciding[key] for key in keys if key in deciding}
        spec = EnvironmentSpec(
            _host_python(), axis_packages=(AxisPackage(dist),), index_options=self.options
        )
        return settings | self.resolver.packages.find(spec).places()

    def _look_up(self, question: Question) -> tuple[str, ...]:
        from packaging.specifiers import SpecifierSet
        from packaging.version import Version

        self._must_be_unlocked(f"the versions of {question.dist}")
        if question.dist == "python":
            known = self.resolver.interpreters.known_versions()
            versions = list(map(Version, SpecifierSet(question.specifier).filter(known)))
        elif question.python:
            return self._newest_for_python(question, question.python)
        else:
            cut_off = values.cut_off(self.as_of) if self.as_of else None
            releases = self.resolver.releases(self.options)
            found = releases.available(question.dist, question.specifier, cut_off, question.pre)
            versions = [release.version for release in found]
        return tuple(map(str, pick(versions, question.pick, question.last)))

    def _newest_for_python(
        self, question: Question, python: str, prefer: Sequence[str] = ()
    ) -> tuple[str, ...]:
        """Ask uv, so that a rule sees the very release that the cell will get."""
        package = AxisPackage(question.dist, question.specifier, pre=question.pre)
        spec = EnvironmentSpec(python, axis_packages=(package,), index_options=self.options)
        preferred = {question.dist: prefer[0]} if prefer else {}
        version = self.resolver.newest(spec, self.as_of, self.upgrade is not None, preferred)
        return (version,) if version else ()

    def _choose(self, planner: Planner, strategy: Strategy, inputs: str) -> Chosen:
        old = self.old.strategies.get(strategy)
        if old and old.inputs == inputs and self.upgrade is None:
            return old.chosen
        from compatmatrix.locking.resolvable import ResolverChecks
        from compatmatrix.plan.strategies import choose

        self._must_be_unlocked(f"the {strategy} cells")
        keep = old.chosen.rows if old else []
        checks = ResolverChecks(
            self.resolver, cache_folder(), self.options, f"{self.name}: choosing {strategy} cells"
        )
        chosen = choose(
            planner, strategy, checks.resolves, checks.has_file, checks.conflict_of, keep
        )
        if checks.fault and not chosen.rows:
            raise NoVerdictError(f"matrix.{self.name}: {checks.fault}")
        return chosen

    def _inputs(self, planner: Planner) -> str:
        """Return a digest of all that decides which rows are feasible."""
        axes = {name: list(map(label_of, axis)) for name, axis in planner.axes.items()}
        point = {name: axis[0] for name, axis in planner.axes.items()}
        rules = [
            (rule.when, rule.exclude, _digest(planner.spec(point, [rule])))
            for rule in self.matrix.rules
            if rule.exclude or alters(rule)
        ]
        parts: list[object] = [
            axes,
            rules,
            _digest(planner.spec(point, [])),
            self.resolver.platform,
        ]
        if planner.producers:
            parts.append(planner.producers.every_fact)
        if settings := self.resolver.indexes.project_settings(self.options).deciding():
            parts.append(settings)
        return digest(*parts)

    def _must_be_unlocked(self, what: str) -> None:
        if self.locked:
            raise UsageError(
                f"matrix.{self.name}: {what} are not locked, or the lock is out of date; run "
                f"`{lock_command(self.resolver.platform)}` with the same -m and --strategy, and "
                "commit the result"
            )


def _host_python() -> str:
    return without_patch(running_python())


def _locked_cells(planner: Planner, strategies: Iterable[LockedRows], inputs: str) -> list[Cell]:
    """Return the cells of each strategy whose locked rows are up to date."""
    cells = []
    for locked in strategies:
        if locked.inputs != inputs:
            continue
        for point in points(planner, locked.chosen.rows):
            if cell := planner.cell(point):
                cells.append(cell)
    return cells


def _values_left_out(planner: Planner, cells: Sequence[Cell]) -> list[str]:
    """Return a warning for each value of an axis that is in none of the cells."""
    used = {pair for cell in cells for pair in cell.axes.items()}
    warnings = []
    for name, axis in planner.axes.items():
        for label in map(label_of, axis):
            if (name, label) not in used:
                warnings.append(
                    f"matrix.{planner.name}: {name} {label} is in no cell, "
                    "since nothing with it is feasible"
                )
    return warnings


def _digest(spec: EnvironmentSpec) -> str:
    return digest(inputs_digest(spec, []), [local.path for local in spec.locals])


def _read_nearest(path: Path) -> PlanLock:
    """Return the plan at `path`, or else another platform's, or else an empty one."""
    if path.is_file():
        return _read(path)
    others = sorted(path.parent.parent.glob("*/plan.json"))
    return _read(others[0]) if others else PlanLock()


def _read(path: Path) -> PlanLock:
    where = relative_path(path)
    try:
        plain = msgspec.json.decode(read_text(path), type=dict)
        if isinstance(plain.get("format"), int) and plain["format"] > FORMAT:
            raise UsageError(
                f"{where}: a plan of format {plain['format']}, and this compatmatrix reads up to "
                f"format {FORMAT}; upgrade compatmatrix"
            )
        return msgspec.convert(plain, PlanLock)
    except msgspec.DecodeError as error:
        raise UsageError(f"{where}: {error}; delete it and run `compatmatrix lock`") from None
