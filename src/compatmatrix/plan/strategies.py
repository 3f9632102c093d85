"""The `pairwise` and `extremes` strategies, in terms of a matrix's own axes and rules."""

from collections.abc import Callable, Sequence

import msgspec

from compatmatrix.config.models import Strategy
from compatmatrix.config.values import AUTO, NONE, RELEASE
from compatmatrix.plan.axes import Value, label_of, oldest_first
from compatmatrix.plan.cells import EnvironmentSpec
from compatmatrix.plan.chosen import Chosen, Clash, Labels
from compatmatrix.plan.constraints import Answer, Constraints, Partial, Row
from compatmatrix.plan.extremes import UnsureExtremes, extremes
from compatmatrix.plan.pairwise import pairwise
from compatmatrix.plan.planner import Planner, Point, loosens
from compatmatrix.shared.conditions import holds, is_of_producer, name_among


def choose(
    planner: Planner,
    strategy: Strategy,
    resolves: Callable[[EnvironmentSpec], Answer],
    has_file: Callable[[str, str, str], bool],
    conflict_of: Callable[[EnvironmentSpec], str],
    keep: Sequence[Labels] = (),
) -> Chosen:
    """Return the rows that a strategy picks. Pairwise keeps those of `keep` that still work.

    `has_file(dist, specifier, python)` is False where wheel tags alone rule a value out.
    `conflict_of` gives the resolver's reason for needs to which `resolves` said no.
    """
    space = _Space(planner, resolves, has_file)
    if strategy == "extremes":
        return _choose_extremes(space)
    return _choose_pairwise(space, conflict_of, keep)


def _choose_extremes(space: "_Space") -> Chosen:
    try:
        rows = extremes(space.sizes, space.constraints)
    except UnsureExtremes as unsure:
        undecided = [space.labels(row) for row in unsure.unanswered]
        if not undecided:
            undecided.append({})  # The budget ran out, so there is a doubt but no row to name.
        return Chosen([space.labels(row) for row in unsure.rows], undecided=undecided)
    return Chosen([space.labels(row) for row in rows])


def _choose_pairwise(
    space: "_Space", conflict_of: Callable[[EnvironmentSpec], str], keep: Sequence[Labels]
) -> Chosen:
    kept = [row for row in map(space.row, keep) if row]
    coverage = pairwise(space.sizes, space.constraints, kept)
    if len(space.sizes) == 1:
        undecided = [space.labels(row) for row in coverage.unanswered]
    else:
        undecided = [space.partial_labels(dict(pair)) for pair in coverage.undecided]
    # Which cells a producer has is for its own plan to say.
    impossible = [pair for pair in coverage.impossible if not space.is_of_producer(dict(pair))]
    clashes = []
    for pair in impossible:
        clashes.append([space.clash(partial, conflict_of) for partial in coverage.clashes[pair]])
    return Chosen(
        rows=[space.labels(row) for row in coverage.rows],
        impossible=[space.partial_labels(dict(pair)) for pair in impossible],
        undecided=undecided,
        clashes=clashes,
    )


class _Space:
    """A matrix as the searches see it, where axes and values are numbers."""

    def __init__(
        self,
        planner: Planner,
        resolves: Callable[[EnvironmentSpec], Answer],
        has_file: Callable[[str, str, str], bool],
    ) -> None:
        self.planner = planner
        self._resolves = resolves
        self._has_file = has_file
        # Packages lead, so that "oldest" is the oldest stack and not just the oldest Python.
        self.names = sorted(planner.axes, key=lambda n: (n in planner.variables, n == "python"))
        self.values = [oldest_first(planner.axes[name]) for name in self.names]
        self.packages = list(filter(planner.is_package, self.names))
        self.sizes = [len(values) for values in self.values]
        self.constraints = Constraints(self.allowed, self.resolves)

    def labels(self, row: Row) -> Labels:
        return self.partial_labels(dict(enumerate(row)))

    def partial_labels(self, partial: Partial) -> Labels:
        return {self.names[axis]: label_of(self.values[axis][n]) for axis, n in partial.items()}

    def is_of_producer(self, partial: Partial) -> bool:
        return all(is_of_producer(self.names[axis]) for axis in partial)

    def row(self, labels: Labels) -> Row | None:
        """Return a row of an earlier plan in today's numbers, or None if a value of it has gone."""
        row = []
        for name, values in zip(self.names, self.values, strict=True):
            index = _successor(labels.get(name, ""), [label_of(value) for value in values])
            if index is None:
                return None
            row.append(index)
        return tuple(row)

    def clash(self, refused: Partial, conflict_of: Callable[[EnvironmentSpec], str]) -> Clash:
        reason = self._objection(refused)
        if not reason:
            spec = self._loosest_spec(refused)
            if spec:
                reason = conflict_of(spec)
        return Clash(self.partial_labels(refused), reason)

    def allowed(self, partial: Partial) -> bool:
        return not self._objection(partial)

    def resolves(self, partial: Partial) -> Answer:
        spec = self._loosest_spec(partial)
        return self._resolves(spec) if spec else Answer.YES

    def _objection(self, partial: Partial) -> str:
        """Return what rules a partial row out without the resolver, or the empty string."""
        point = self._point(partial)
        producers = self.planner.producers
        if producers and not producers.has_cell_with(point):
            return f"no cell of matrix.{producers.matrix} has these values"
        if not self._is_python_known(point):
            point = {
                name: value
                for name, value in point.items()
                if not self._depends_on_python(name, value)
            }
        for rule in self.planner.rules(self.planner.facts(point)):
            if rule.exclude:
                objection = f"a rule excludes {' and '.join(rule.when)}"
                return f"{objection}: {rule.reason}" if rule.reason else objection
        if not self._is_python_known(point):
            return ""
        python = self.planner.python(point)
        present = [name for name in self.packages if point.get(name, NONE) != NONE]
        packages = [self.planner.axis_package(name, point[name], python) for name in present]
        for package in packages:
            if not (package.url or self._has_file(package.dist, package.specifier, python)):
                return f"{package.requirement()} has no file for Python {python} on this platform"
        return ""

    def _loosest_spec(self, partial: Partial) -> EnvironmentSpec | None:
        """Return needs that are easier to meet than those of any completion, if there are such."""
        point = self._point(partial)
        if not self._is_python_known(point):
            return None
        facts = self.planner.facts(point)
        spec = self.planner.spec(point, self.planner.rules(facts))
        unset = [name for name in self.names if name not in point]
        if self._may_be_loosened(facts, unset):
            return None
        unset_packages = [name for name in unset if name in self.packages]
        if not unset_packages:
            return spec
        naming = self.planner.naming
        dists = {name: naming.dist_name(name, spec.python) for name in unset_packages}
        may_be_absent = set(naming.provided(set(dists.values()), spec.python))
        may_be_absent |= {dists[name] for name in dists if NONE in self.planner.axes[name]}
        return msgspec.structs.replace(
            spec,
            excludes=tuple(sorted({*spec.excludes, *may_be_absent})),
            as_of=None if spec.as_of == RELEASE else spec.as_of,
        )

    def _may_be_loosened(self, facts: dict[str, str], unset: list[str]) -> bool:
        """Return whether a rule that could end a conflict may match once the unset axes are set."""
        unknown = {alias for name in unset for alias in self.planner.names_of(name)}
        is_producer_open = any(map(is_of_producer, unset))

        def is_settled(condition: str) -> bool:
            name = name_among(condition, facts)
            return name not in unknown and not (is_producer_open and is_of_producer(name))

        for rule in self.planner.matrix.rules:
            if not loosens(rule):
                continue
            settled = list(filter(is_settled, rule.when))
            if len(settled) < len(rule.when) and holds(settled, facts):
                return True
        return False

    def _point(self, partial: Partial) -> Point:
        """Return the values of a partial row, and of each axis that has only one."""
        point = {}
        for axis, (name, values) in enumerate(zip(self.names, self.values, strict=True)):
            if axis in partial:
                point[name] = values[partial[axis]]
            elif len(values) == 1:
                point[name] = values[0]
        if point.get("python") == AUTO and not point.keys() >= set(self.packages):
            del point["python"]  # It depends on packages that are not chosen yet.
        return point

    def _is_python_known(self, point: Point) -> bool:
        return "python" in point or "python" not in self.names

    def _depends_on_python(self, name: str, value: Value) -> bool:
        """Return whether a value, such as "latest", means another release on another Python."""
        return name in self.packages and not label_of(value)[:1].isdigit()


def _successor(old: str, labels: list[str]) -> int | None:
    """Return the index of the label that takes an old one's place.

    That is the same label, or else the newest of its minor series, or else the only one there is.
    """
    if old in labels:
        return labels.index(old)
    series = old.split(".")[:2]
    for index in reversed(range(len(labels))):
        if labels[index].split(".")[:2] == series:
            return index
    return 0 if len(labels) == 1 else None
