"""One matrix's axes, explicit cells and rules, as cells."""

import itertools
import math
import re
from collections.abc import Container, Iterable, Iterator, Mapping, Sequence

import msgspec

from compatmatrix.config import values as language
from compatmatrix.config.load import Config
from compatmatrix.config.models import AxisTable, Build, Changes, ExplicitCell, Matrix, Rule
from compatmatrix.config.requirements import Deps
from compatmatrix.errors import UsageError
from compatmatrix.machine import system_of
from compatmatrix.plan import ids
from compatmatrix.plan.axes import Ask, Exact, PythonQuestion, Question, Value, label_of
from compatmatrix.plan.cells import AxisPackage, Cell, EnvironmentSpec
from compatmatrix.plan.naming import Naming, requirement_name
from compatmatrix.plan.producers import Producers
from compatmatrix.shared.conditions import holds, is_of_producer, name_among, producer_name

MAX_CELLS = 100_000

Point = Mapping[str, Value]
"""A value for each of some axes."""


class Host(msgspec.Struct, frozen=True):
    """The machine that is planned for. Its Python serves where a matrix names none."""

    python: str
    platform: str


class Planner:
    """One matrix of a file, ready to give the cell at any point of its axes.

    `ask` answers what only the index knows, such as which releases a range stands for.
    `producer_cells` are the cells of the matrix that this one consumes.
    """

    def __init__(
        self, config: Config, name: str, host: Host, ask: Ask, producer_cells: Sequence[Cell] = ()
    ) -> None:
        self.config = config
        self.name = name
        self.matrix = config.matrices[name]
        self.host = host
        self.naming = Naming(config, host.platform)
        self._ask = ask
        self.producers = None
        if consumed := self.matrix.consumes:
            has_explicit_cells = bool(config.matrices[consumed].cells)
            self.producers = Producers(consumed, producer_cells, has_explicit_cells)
        self._names_in_rules = self._names_that_rules_compare()
        every_change = [*self.matrix.rules, *self.matrix.cells]
        has_commands = self.matrix.commands or any(change.commands for change in every_change)
        self._always_has_pytest = bool(self.matrix.tests) or not has_commands
        self._matched_rules: set[int] = set()
        self.variables: dict[str, str] = {}
        """The axes that install nothing, each with the environment variable that it sets."""
        self.axes: dict[str, list[Value]] = {}
        for axis_name, axis in self.matrix.axes.items():
            if isinstance(axis, AxisTable) and axis.env:
                self.variables[axis_name] = axis.env
            values = self._values(axis_name)
            if values:
                self.axes[axis_name] = values
        self._own_axes = list(self.axes)
        if self.producers:
            self.axes |= self.producers.axes

    @property
    def has_product(self) -> bool:
        """Whether the product of the axes makes cells of its own.

        Beside explicit cells, axes that install nothing only multiply those cells, unless the
        cells name nothing but those axes.
        """
        has_installing_axis = any(name not in self.variables for name in self._own_axes)
        if has_installing_axis or not self.matrix.cells:
            return True
        named = {name for cell in self.matrix.cells for name in cell.rest}
        return bool(named) and named.issubset(self.axes)

    def product(self) -> Iterator[Point]:
        size = self._size(self._own_axes)
        if size > MAX_CELLS:
            raise UsageError(
                f"{self.config.path}: matrix.{self.name}: the full product is {size:,} cells, over "
                f'the limit of {MAX_CELLS:,}; set strategy = "pairwise" to cover every pair of '
                "values with far fewer"
            )
        return self._combinations(self._own_axes)

    def cells(self, points: Iterable[Point]) -> list[Cell]:
        """Return the cells at these points of the product, then the explicit ones.

        An explicit cell replaces a cell of the product that has its id.
        """
        cells = self._product_cells(points) | self._explicit_cells()
        lowered: set[str] = set()
        for cell_id in cells:
            if cell_id.lower() in lowered:
                raise self._same_id_error(cell_id)
            lowered.add(cell_id.lower())
        return list(cells.values())

    def idle_rules(self) -> list[str]:
        """Return a warning for each rule that has matched nothing so far."""
        return [
            f"matrix.{self.name}.rules[{number}] matches no cell: {' and '.join(rule.when)}"
            for number, rule in enumerate(self.matrix.rules)
            if number not in self._matched_rules and not self._could_match(rule)
        ]

    def cell(self, point: Point, explicit: ExplicitCell | None = None) -> Cell | None:
        """Return the cell at a point, or None where a rule excludes it."""
        producer = self.producers.cell_at(point) if self.producers else None
        if self.producers and producer is None:
            return None
        facts = self.facts(point)
        rules = self.rules(facts)
        if any(rule.exclude for rule in rules):
            return None
        changes: list[Changes] = list(rules)
        if explicit:
            changes.append(explicit)
        axes = {name: label_of(point[name]) for name in sorted(_own(point), key=self._place_in_id)}
        variables = {name: label for name, label in axes.items() if name in self.variables}
        cell_id, lock_name = self._id_and_lock_name(axes, facts, rules, explicit, producer)

        env = dict(self.matrix.env)
        tests = self.matrix.tests
        setup = self.matrix.setup
        commands = self.matrix.commands
        pytest_args = self.matrix.pytest_args
        python_args = self.matrix.python_args
        preload = self.matrix.preload
        for change in changes:
            env.update(change.env)
            if change.tests:
                tests = change.tests
            setup += change.setup
            commands += change.commands
            pytest_args += change.pytest_args
            python_args += change.python_args
            preload += change.preload
        for name, label in variables.items():
            env[self.variables[name]] = label

        return Cell(
            id=cell_id,
            matrix=self.name,
            axes=axes,
            variables=variables,
            facts=facts,
            lock_name=lock_name,
            spec=self.spec(point, changes),
            tests=tests,
            env=env,
            setup=setup,
            allow_failure=any(change.allow_failure for change in changes),
            reasons=tuple(change.reason for change in changes if change.reason),
            pytest_args=pytest_args,
            python_args=python_args,
            producer=producer,
            commands=commands,
            preload=preload,
        )

    def rules(self, facts: Mapping[str, str]) -> list[Rule]:
        """Return the rules that match, and remember them for `idle_rules`."""
        matching = []
        for number, rule in enumerate(self.matrix.rules):
            if holds(rule.when, facts):
                self._matched_rules.add(number)
                matching.append(rule)
        return matching

    def python(self, point: Point) -> str:
        """Return the Python at a point. For "auto", the point must have all its packages."""
        label = label_of(point.get("python", self.host.python))
        if label != language.AUTO:
            return label
        packages = [
            self.axis_package(name, value, self.host.python)
            for name, value in _own(point).items()
            if self.is_package(name) and self._is_from_index(value)
        ]
        (python,) = self._ask(PythonQuestion(tuple(sorted(packages))))
        return python

    def names_of(self, axis: str) -> list[str]:
        """Return every name by which a condition may speak of an axis."""
        aliases = self.config.aliases
        short_names = [short for short, dists in aliases.items() if axis in dists]
        return [axis, *aliases.get(axis, ()), *short_names]

    def facts(self, point: Point) -> dict[str, str]:
        """Return the names and values that rules see at a point."""
        facts = {"platform": system_of(self.host.platform)}
        if "python" not in self.axes:
            facts["python"] = self.host.python
        if self.producers:
            facts |= self.producers.facts(point)
        for name, value in _own(point).items():
            if name == "python":
                facts[name] = self.python(point)
            elif name in self.variables:
                facts[name] = label_of(value)
            elif value != language.NONE:
                names = self.names_of(name)
                facts |= dict.fromkeys(names, self._seen_by_rules(name, names, point))
        return facts

    def axis_package(self, name: str, value: Value, python: str) -> AxisPackage:
        """Return what one value of a package axis asks to have installed."""
        dist, extras = self.naming.dist(name, python)
        if isinstance(value, Exact):
            return AxisPackage(dist, f"=={value.label}", extras)
        if isinstance(value, str):
            specifier = language.axis_specifier(value) or ""
            return AxisPackage(dist, specifier, extras, pre=value == language.PRE)

        from packaging.requirements import Requirement

        build = Requirement(self.naming.requirement(value.requirement, python))
        return AxisPackage(
            dist=requirement_name(build.name),
            specifier=str(build.specifier),
            extras=tuple(sorted(build.extras)),
            url=build.url or "",
        )

    def spec(self, point: Point, changes: Sequence[Changes]) -> EnvironmentSpec:
        """Return what the environment at a point must hold, after these rules or explicit cell."""
        python = self.python(point)
        deps = self._deps(changes)
        local_packages = set(deps.locals)
        project = self.config.locals.get(self.matrix.project or "")
        if project:
            local_packages.add(project)

        packages = []
        excludes = set()
        axis_dists = set()
        for name, value in point.items():
            if not self.is_package(name):
                continue
            dist = self.naming.dist_name(name, python)
            axis_dists.add(dist)
            local_build = None
            if isinstance(value, Build):
                local_build = self.config.locals.get(value.requirement)
            if local_build:
                local_packages.add(local_build)
            elif value == language.NONE:
                excludes.update([dist, *self.names_of(name)])
            else:
                packages.append(self.axis_package(name, value, python))

        def with_dist_names(lines: Iterable[str]) -> set[str]:
            return {self.naming.requirement(line, python) for line in lines}

        requirements = with_dist_names(deps.requirements)
        force = with_dist_names(line for change in changes for line in change.force)
        present = {package.dist for package in packages} | set(map(requirement_name, requirements))
        if "pytest" not in present and self._needs_pytest(changes):
            requirements.add("pytest")
        providers = self.naming.provided(present | axis_dists, python)
        excludes.update(name for name in providers if name not in present)
        provided = [(name, dist) for name, dist in providers.items() if name in excludes]

        as_of = self.matrix.as_of
        resolution = self.matrix.resolution
        prerelease = self.matrix.prerelease
        for change in changes:
            as_of = change.as_of or as_of
            resolution = change.resolution or resolution
            prerelease = change.prerelease or prerelease
        options = index_options(self.config, self.name, changes)
        if prerelease:  # The key wins over a `--pre` in `deps`.
            options = tuple(option for option in options if option != ("--pre", ""))

        return EnvironmentSpec(
            python=python,
            axis_packages=tuple(sorted(packages)),
            requirements=tuple(sorted(requirements)),
            constraints=tuple(sorted(with_dist_names(deps.constraints))),
            force=tuple(sorted(force)),
            excludes=tuple(sorted(excludes)),
            provided=tuple(sorted(provided)),
            locals=tuple(sorted(local_packages)),
            as_of=as_of,
            hashes=self.matrix.hashes,
            index_options=options,
            resolution=resolution,
            prerelease=prerelease,
        )

    def is_package(self, axis: str) -> bool:
        return not (axis == "python" or axis in self.variables or is_of_producer(axis))

    def _needs_pytest(self, changes: Sequence[Changes]) -> bool:
        layers: list[Matrix | Changes] = [self.matrix, *changes]
        return any(layer.tests for layer in layers) or not any(layer.commands for layer in layers)

    def _decides_lock(self, changes: Changes) -> bool:
        """Return whether a rule or an explicit cell may give its cells a lock of their own.

        Where some cells have only commands, `tests` is what brings pytest in.
        """
        return alters(changes) or (bool(changes.tests) and not self._always_has_pytest)

    def _is_from_index(self, value: Value) -> bool:
        if isinstance(value, Build):
            return not self.config.locals.get(value.requirement) and "@" not in value.requirement
        return value != language.NONE

    def _names_that_rules_compare(self) -> set[str]:
        """Return this matrix's names in its own rules, and in the rules of its consumers."""
        names = _names_in(self.matrix.rules, {})
        as_producer = {producer_name(self.name, "platform")}
        for other in self.config.matrices.values():
            theirs = filter(is_of_producer, _names_in(other.rules, as_producer))
            names.update(name.partition(".")[2] for name in theirs)
        return names

    def _deps(self, changes: Sequence[Changes]) -> Deps:
        """Return the packages in the `deps` and `groups` of the matrix and its changes, as one."""
        layers: list[Matrix | Changes] = [self.matrix, *changes]
        total = Deps()
        for layer in layers:
            groups = [self.config.groups[self.matrix.project, name] for name in layer.groups]
            for deps in [self.config.deps[layer.deps], *groups]:
                total.requirements += deps.requirements
                total.constraints += deps.constraints
                total.locals += deps.locals
        return total

    def _product_cells(self, points: Iterable[Point]) -> dict[str, Cell]:
        cells: dict[str, Cell] = {}
        for point in points:
            cell = self.cell(point)
            if cell is None:
                continue
            first = cells.setdefault(cell.id, cell)
            if first.all_axes != cell.all_axes:
                raise self._same_id_error(cell.id)
        return cells

    def _explicit_cells(self) -> dict[str, Cell]:
        cells: dict[str, Cell] = {}
        for explicit in self.matrix.cells:
            for point in self._points(explicit):
                cell = self.cell(point, explicit)
                if cell is None:
                    continue
                first = cells.setdefault(cell.id, cell)
                if first != cell:
                    raise self._same_id_error(cell.id)
        return cells

    def _place_in_id(self, axis: str) -> tuple[bool, bool, str]:
        """Sort Python first, then the packages, then the variables."""
        return axis != "python", axis in self.variables, axis

    def _id_and_lock_name(
        self,
        axes: dict[str, str],
        facts: dict[str, str],
        rules: list[Rule],
        explicit: ExplicitCell | None,
        producer: Cell | None,
    ) -> tuple[str, str]:
        words = [self.name]
        in_id = list(axes.items())
        if explicit and explicit.label:
            # The label stands for all the values that the cell itself gives.
            words.append(explicit.label)
            in_id = [(name, label) for name, label in in_id if name not in explicit.rest]
        # A variable or a producer splits a lock only where it decides what is installed.
        deciding = _names_in(filter(self._decides_lock, rules), facts)
        if explicit and self._decides_lock(explicit):
            deciding.update(explicit.rest)
        in_lock = [
            (name, label) for name, label in in_id if name not in self.variables or name in deciding
        ]
        for name in sorted(filter(is_of_producer, deciding)):
            in_lock.append((name, facts.get(name, language.NONE)))
        cell_id = ids.cell_id(words, in_id, producer.id if producer else "")
        return cell_id, ids.cell_id(words, in_lock)

    def _seen_by_rules(self, name: str, names: list[str], point: Point) -> str:
        """Return the version that rules see for an axis, which also goes by `names`.

        A rule cannot compare "latest" with a version, so it sees the release that is meant.
        """
        value = point[name]
        is_floating = isinstance(value, str) and re.match(r"latest|pre|[<>=!~]", value)
        if not is_floating or self._names_in_rules.isdisjoint(names):
            return label_of(value).removesuffix(".*")
        python = self.python(point)
        package = self.axis_package(name, value, python)
        question = Question(
            package.dist, package.specifier, "newest", python=python, pre=package.pre
        )
        newest = self._ask(question)
        return newest[0] if newest else label_of(value)

    def _values(self, name: str) -> list[Value]:
        axis = self.matrix.axes[name]
        if not isinstance(axis, AxisTable):
            labels = {label_of(value) for value in axis}
            if len(labels) < len(set(axis)):
                raise self._same_id_error(f"{self.name}-{name}...")
            return list(dict.fromkeys(axis))
        if axis.env:
            return list(dict.fromkeys(axis.values))
        dist = self.naming.dist_name(name, self.host.python)
        picked = self._ask(Question(dist, axis.range or "", axis.pick or "each-minor", axis.last))
        if not picked:
            raise UsageError(
                f"{self.config.path}: matrix.{self.name}.axes.{name}: no release of {dist} matches "
                f"{axis.range!r}; widen the range, or move as-of later"
            )
        if name == "python":
            return list(picked)
        return [Exact(version) for version in picked]

    def _points(self, explicit: ExplicitCell) -> Iterator[Point]:
        """Yield an explicit cell at every value of the Python and variable axes that it omits."""
        crossed = [name for name in self._own_axes if name == "python" or name in self.variables]
        crossed = [name for name in crossed if name not in explicit.rest]
        size = self._size(crossed) * len(self.matrix.cells)
        if size > MAX_CELLS:
            raise UsageError(
                f"{self.config.path}: matrix.{self.name}: the explicit cells, at every value of "
                f"the axes that they leave out, are {size:,} cells, over the limit of "
                f"{MAX_CELLS:,}; give those axes fewer values"
            )
        for point in self._combinations(crossed):
            yield point | explicit.rest

    def _combinations(self, names: list[str]) -> Iterator[dict[str, Value]]:
        """Yield every point of these axes, with every producer."""
        for producer in self.producers.points if self.producers else [{}]:
            for values in itertools.product(*(self.axes[name] for name in names)):
                yield dict(zip(names, values, strict=True)) | producer

    def _size(self, names: list[str]) -> int:
        producers = len(self.producers.points) if self.producers else 1
        return producers * math.prod(len(self.axes[name]) for name in names)

    def _could_match(self, rule: Rule) -> bool:
        """Return whether a rule fits a cell that the strategy left out, or another machine's."""
        facts_of_each_value = list(self.producers.every_fact) if self.producers else []
        for name in self._own_axes:
            values = [value for value in self.axes[name] if value != language.AUTO]
            facts_of_each_value += [self.facts({name: value}) for value in values]
        known = {name for facts in facts_of_each_value for name in facts}
        conditions_by_name: dict[str, list[str]] = {}
        for condition in rule.when:
            conditions_by_name.setdefault(name_among(condition, known), []).append(condition)
        is_auto = language.AUTO in self.axes.get("python", ())
        if "platform" in conditions_by_name or (is_auto and "python" in conditions_by_name):
            return True
        for conditions in conditions_by_name.values():
            if not any(holds(conditions, facts) for facts in facts_of_each_value):
                return False
        return self.has_product

    def _same_id_error(self, cell_id: str) -> UsageError:
        return UsageError(
            f"{self.config.path}: matrix.{self.name}: two different cells have the id "
            f"{cell_id!r}; give each its own label"
        )


def _own(point: Point) -> dict[str, Value]:
    return {name: value for name, value in point.items() if not is_of_producer(name)}


def _names_in(rules: Iterable[Rule], facts: Container[str]) -> set[str]:
    """Return the names that the conditions of these rules speak of, in a cell with these facts."""
    return {name_among(condition, facts) for rule in rules for condition in rule.when}


def alters(changes: Changes) -> bool:
    """Return whether a rule or an explicit cell changes what is installed."""
    return bool(changes.deps or changes.groups or changes.resolution) or loosens(changes)


def loosens(changes: Changes) -> bool:
    """Return whether a rule or an explicit cell may end a conflict.

    `commands` may, by leaving pytest out.
    """
    return bool(changes.force or changes.as_of or changes.prerelease or changes.commands)


def index_options(
    config: Config, name: str, changes: Sequence[Changes] = ()
) -> tuple[tuple[str, str], ...]:
    """Return all that a matrix says of where packages come from, as options of `uv pip`.

    `--project` and `--group` say whose uv settings and which of its sources count.
    """
    matrix = config.matrices[name]
    options = []
    if project := config.locals.get(matrix.project or ""):
        options.append(("--project", f"{project.path}[{','.join(project.extras)}]"))
    options += [("--group", group) for group in matrix.groups]
    for change in changes:
        options += [("--group", group) for group in change.groups]
    options += config.deps[matrix.deps].index_options
    for change in changes:
        options += config.deps[change.deps].index_options
    if matrix.index_url:
        options.append(("--index-url", matrix.index_url))
    for url in matrix.extra_index_urls:
        options.append(("--extra-index-url", url))
    for place in matrix.find_links:
        options.append(("--find-links", place))
    if matrix.no_index:
        options.append(("--no-index", ""))
    return tuple(options)
