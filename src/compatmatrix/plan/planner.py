"""One matrix's axes, explicit cells and rules, as cells."""

import itertools
import math
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import msgspec

from compatmatrix.config import values as language
from compatmatrix.config.load import Config
from compatmatrix.config.models import AxisTable, Build, Changes, ExplicitCell, Matrix, Rule
from compatmatrix.config.requirements import Local
from compatmatrix.errors import UsageError
from compatmatrix.plan import ids
from compatmatrix.plan.axes import Ask, Exact, Question, Value, label_of
from compatmatrix.plan.cells import Cell, Needs, Want
from compatmatrix.plan.naming import Naming, requirement_name
from compatmatrix.testing._conditions import holds, parse

MAX_CELLS = 100_000

Point = Mapping[str, Value]
"""A value for each of some axes."""


class Host(msgspec.Struct, frozen=True):
    python: str
    platform: str


class Planner:
    def __init__(self, config: Config, name: str, host: Host, ask: Ask) -> None:
        self.config, self.name, self.matrix = config, name, config.matrices[name]
        self.host, self.naming, self._ask = host, Naming(config), ask
        tables = {n: a for n, a in self.matrix.axes.items() if isinstance(a, AxisTable)}
        self.variables = {name: table.env for name, table in tables.items() if table.env}
        self._ruled = {parse(text).name for rule in self.matrix.rules for text in rule.when}
        self._matched: set[int] = set()
        every = {name: self._values(name) for name in self.matrix.axes}
        self.axes = {name: values for name, values in every.items() if values}

    @property
    def has_product(self) -> bool:
        """Beside explicit cells, axes that install nothing only multiply those cells."""
        if not self.matrix.cells or set(self.axes) - set(self.variables):
            return True
        named = {name for cell in self.matrix.cells for name in cell.rest}
        return bool(self.axes and named) and named <= set(self.axes)

    def product(self) -> Iterator[Point]:
        size = math.prod(map(len, self.axes.values()))
        if size > MAX_CELLS:
            raise UsageError(
                f"{self.config.path}: matrix.{self.name}: the full product is {size:,} cells, over "
                f'the limit of {MAX_CELLS:,}; set strategy = "pairwise" to cover every pair of '
                "values with far fewer"
            )
        return (
            dict(zip(self.axes, r, strict=True)) for r in itertools.product(*self.axes.values())
        )

    def cells(self, points: Iterable[Point]) -> list[Cell]:
        """The cells at these points of the product, then the explicit ones."""
        cells: dict[str, Cell] = {}
        for cell in filter(None, map(self.cell, points)):
            if cells.setdefault(cell.id, cell).axes != cell.axes:
                raise self._twins(cell.id)
        written: dict[str, Cell] = {}
        for explicit in self.matrix.cells:
            for cell in filter(None, (self.cell(p, explicit) for p in self._points(explicit))):
                if written.setdefault(cell.id, cell) != cell:
                    raise self._twins(cell.id)
        cells |= written
        folded: dict[str, str] = {}
        for cell_id in cells:
            if folded.setdefault(cell_id.lower(), cell_id) != cell_id:
                raise self._twins(cell_id)
        return list(cells.values())

    def idle_rules(self) -> list[str]:
        """A warning for each rule that has matched nothing so far."""
        return [
            f"matrix.{self.name}.rules[{number}] matches no cell: {' and '.join(rule.when)}"
            for number, rule in enumerate(self.matrix.rules)
            if number not in self._matched and not self._could_match(rule)
        ]

    def cell(self, point: Point, explicit: ExplicitCell | None = None) -> Cell | None:
        """None where a rule excludes it."""
        facts = self.facts(point)
        rules = self.rules(facts)
        if any(rule.exclude for rule in rules):
            return None
        changes: list[Changes] = [*rules, *([explicit] if explicit else [])]
        order = sorted(point, key=lambda name: (name != "python", name in self.variables, name))
        axes = {name: label_of(point[name]) for name in order}
        variables = {name: axes[name] for name in order if name in self.variables}
        words, named = [self.name], list(axes.items())
        if explicit and explicit.label:
            words, named = (
                [self.name, explicit.label],
                [a for a in named if a[0] not in explicit.rest],
            )
        # A variable splits a lock only where it decides what is installed.
        deciding = {parse(text).name for rule in rules if alters(rule) for text in rule.when}
        deciding |= set(explicit.rest) if explicit and alters(explicit) else set()
        in_lock = [axis for axis in named if axis[0] not in variables or axis[0] in deciding]
        env = self.matrix.env | {k: v for change in changes for k, v in change.env.items()}
        layers: list[Matrix | Changes] = [self.matrix, *changes]
        return Cell(
            id=ids.cell_id(words, named),
            matrix=self.name,
            axes=axes,
            variables=variables,
            facts=facts,
            lock_name=ids.cell_id(words, in_lock),
            needs=self.needs(point, changes),
            tests=next((c.tests for c in reversed(changes) if c.tests), self.matrix.tests),
            env=env | {self.variables[name]: value for name, value in variables.items()},
            setup=self.matrix.setup + tuple(command for c in changes for command in c.setup),
            allow_failure=any(change.allow_failure for change in changes),
            reasons=tuple(change.reason for change in changes if change.reason),
            pytest_args=tuple(word for layer in layers for word in layer.pytest_args),
            python_args=tuple(word for layer in layers for word in layer.python_args),
        )

    def rules(self, facts: Mapping[str, str]) -> list[Rule]:
        numbers = [n for n, rule in enumerate(self.matrix.rules) if holds(rule.when, facts)]
        self._matched.update(numbers)
        return [self.matrix.rules[number] for number in numbers]

    def python(self, point: Point) -> str:
        return label_of(point.get("python", self.host.python))

    def names_of(self, axis: str) -> list[str]:
        """Every name by which a condition may speak of an axis."""
        aliases = self.config.aliases
        return [axis, *aliases.get(axis, ()), *(s for s, dists in aliases.items() if axis in dists)]

    def facts(self, point: Point) -> dict[str, str]:
        facts = {"platform": self.host.platform}
        if "python" not in self.axes:
            facts["python"] = self.host.python
        for name, value in point.items():
            if name == "python" or name in self.variables:
                facts[name] = label_of(value)
            elif value != language.NONE:
                names = self.names_of(name)
                facts |= dict.fromkeys(names, self._seen_by_rules(name, names, point))
        return facts

    def want(self, name: str, value: Value, python: str) -> Want:
        dist, extras = self.naming.dist(name, python)
        if isinstance(value, Exact):
            return Want(dist, f"=={value.label}", extras)
        if isinstance(value, str):
            return Want(
                dist, language.axis_specifier(value) or "", extras, pre=value == language.PRE
            )
        from packaging.requirements import Requirement

        build = Requirement(self.naming.requirement(value.requirement, python))
        name, extras = requirement_name(build.name), tuple(sorted(build.extras))
        return Want(name, str(build.specifier), extras, build.url or "")

    def needs(self, point: Point, changes: Sequence[Changes]) -> Needs:
        python, config, matrix = self.python(point), self.config, self.matrix
        layers: list[Matrix | Changes] = [matrix, *changes]
        deps = [config.deps[layer.deps] for layer in layers]
        deps += [config.groups[matrix.project, name] for layer in layers for name in layer.groups]
        local = [entry for group in deps for entry in group.locals]
        local += filter(None, [config.locals.get(matrix.project or "")])
        wants, absent, named = [], set(), set()
        for name, value in point.items():
            if name == "python" or name in self.variables:
                continue
            named.add(self.naming.dist(name, python)[0])
            if value == language.NONE:
                absent |= {self.naming.dist(name, python)[0], *self.names_of(name)}
            elif isinstance(value, Build) and (build := config.locals[value.requirement]):
                local.append(build)
            else:
                wants.append(self.want(name, value, python))

        def spelt(lines: Iterable[str]) -> set[str]:
            return {self.naming.requirement(line, python) for line in lines}

        requirements = spelt(line for group in deps for line in group.requirements)
        force = spelt(line for change in changes for line in change.force)
        present = {want.dist for want in wants} | set(map(requirement_name, requirements))
        if "pytest" not in present:
            requirements.add("pytest")
        provided = self.naming.provided(present | named, python)
        absent |= provided.keys() - present
        return Needs(
            python=python,
            wants=tuple(sorted(wants)),
            requirements=tuple(sorted(requirements)),
            constraints=tuple(sorted(spelt(line for group in deps for line in group.constraints))),
            force=tuple(sorted(force)),
            excludes=tuple(sorted(absent)),
            provided=tuple(sorted(pair for pair in provided.items() if pair[0] in absent)),
            locals=tuple(sorted(set(local))),
            as_of=next((c.as_of for c in reversed(changes) if c.as_of), matrix.as_of),
            hashes=matrix.hashes,
            index_options=index_options(config, self.name, changes),
        )

    def _seen_by_rules(self, name: str, names: list[str], point: Point) -> str:
        """A rule cannot compare "latest" with a version, so it sees the release that is meant."""
        value = point[name]
        wordy = isinstance(value, str) and re.match(r"latest|pre|[<>=!~]", value)
        if not wordy or self._ruled.isdisjoint(names):
            return label_of(value).removesuffix(".*")
        python = self.python(point)
        want = self.want(name, value, python)
        newest = self._ask(Question(want.dist, want.specifier, "newest", None, python, want.pre))
        return newest[0] if newest else label_of(value)

    def _values(self, name: str) -> list[Value]:
        axis = self.matrix.axes[name]
        if not isinstance(axis, AxisTable):
            if len({label_of(value) for value in axis}) < len(set(axis)):
                raise self._twins(f"{self.name}-{name}...")
            return list(dict.fromkeys(axis))
        if axis.env:
            return list(dict.fromkeys(axis.values))
        dist = self.naming.dist(name, self.host.python)[0]
        question = Question(dist, axis.range or "", axis.pick or "each-minor", axis.last)
        if picked := self._ask(question):
            return [version if name == "python" else Exact(version) for version in picked]
        raise UsageError(
            f"{self.config.path}: matrix.{self.name}.axes.{name}: no release of {dist} matches "
            f"{axis.range!r}; widen the range, or move as-of later"
        )

    def _points(self, explicit: ExplicitCell) -> Iterator[Point]:
        """An explicit cell at every value of the Python and variable axes that it leaves out."""
        crossed = [name for name in self.axes if name in ("python", *self.variables)]
        crossed = [name for name in crossed if name not in explicit.rest]
        size = math.prod(len(self.axes[name]) for name in crossed) * len(self.matrix.cells)
        if size > MAX_CELLS:
            raise UsageError(
                f"{self.config.path}: matrix.{self.name}: the explicit cells, at every value of "
                f"the axes that they leave out, are {size:,} cells, over the limit of "
                f"{MAX_CELLS:,}; give those axes fewer values"
            )
        for row in itertools.product(*(self.axes[name] for name in crossed)):
            yield dict(zip(crossed, row, strict=True)) | explicit.rest

    def _could_match(self, rule: Rule) -> bool:
        """Whether it matches a cell that the strategy left out, or one on another machine."""
        by_name: dict[str, list[str]] = {}
        for text in rule.when:
            by_name.setdefault(parse(text).name, []).append(text)
        if "platform" in by_name:
            return True
        options = [self.facts({n: value}) for n, values in self.axes.items() for value in values]
        return self.has_product and all(
            any(holds(texts, facts) for facts in options) for texts in by_name.values()
        )

    def _twins(self, cell_id: str) -> UsageError:
        return UsageError(
            f"{self.config.path}: matrix.{self.name}: two different cells have the id "
            f"{cell_id!r}; give each its own label"
        )


def alters(changes: Changes) -> bool:
    """Whether it changes what is installed."""
    return bool(changes.deps or changes.groups or changes.force or changes.as_of)


def _spelt(project: Local | None) -> str:
    assert project is not None
    return f"{project.path}[{','.join(project.extras)}]"


def index_options(
    config: Config, name: str, changes: Sequence[Changes] = ()
) -> tuple[tuple[str, str], ...]:
    """Return all that a matrix says of where packages come from, as options of `uv pip`.

    `--project` and `--group` say whose uv settings and which of its sources count.
    """
    matrix = config.matrices[name]
    lists = [matrix.deps, *(change.deps for change in changes)]
    groups = [*matrix.groups, *(group for change in changes for group in change.groups)]
    return (
        *([("--project", _spelt(config.locals[matrix.project]))] if matrix.project else []),
        *(("--group", group) for group in groups),
        *(option for lines in lists for option in config.deps[lines].index_options),
        *([("--index-url", matrix.index_url)] if matrix.index_url else []),
        *(("--extra-index-url", url) for url in matrix.extra_index_urls),
        *(("--find-links", place) for place in matrix.find_links),
        *([("--no-index", "")] if matrix.no_index else []),
    )
