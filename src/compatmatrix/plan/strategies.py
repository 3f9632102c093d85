"""The `pairwise` and `extremes` strategies, in terms of a matrix's own axes and rules."""

from collections.abc import Callable, Sequence

import msgspec

from compatmatrix.config.models import Strategy
from compatmatrix.config.values import NONE, RELEASE
from compatmatrix.plan.axes import label_of, oldest_first
from compatmatrix.plan.cells import Needs
from compatmatrix.plan.chosen import Chosen, Clash, Labels
from compatmatrix.plan.constraints import Answer, Constraints, Pair, Partial, Row
from compatmatrix.plan.extremes import UnsureExtremes, extremes
from compatmatrix.plan.pairwise import pairwise
from compatmatrix.plan.planner import Planner, Point
from compatmatrix.testing._conditions import holds, parse


def choose(
    planner: Planner,
    strategy: Strategy,
    resolves: Callable[[Needs], Answer],
    has_file: Callable[[str, str, str], bool],
    conflict_of: Callable[[Needs], str],
    keep: Sequence[Labels] = (),
) -> Chosen:
    """`has_file(dist, specifier, python)` is False where wheel tags alone rule a value out.

    `conflict_of` gives the resolver's reason for needs to which `resolves` said no.
    """
    space = _Space(planner, resolves, has_file)
    sizes = [len(values) for values in space.values]
    constraints = Constraints(space.allowed, space.resolves)
    if strategy == "extremes":
        try:
            return Chosen([space.labels(row) for row in extremes(sizes, constraints)])
        except UnsureExtremes as unsure:
            undecided = [space.labels(row) for row in unsure.unanswered] or [{}]
            return Chosen([space.labels(row) for row in unsure.rows], undecided=undecided)
    coverage = pairwise(sizes, constraints, [row for row in map(space.row, keep) if row])
    undecided = [space.pair(pair) for pair in sorted(coverage.undecided)]
    if len(sizes) == 1:
        undecided = [space.labels(row) for row in coverage.unanswered]
    return Chosen(
        rows=[space.labels(row) for row in coverage.rows],
        impossible=[space.pair(pair) for pair in sorted(coverage.impossible)],
        undecided=undecided,
        clashes=[
            [space.clash(partial, conflict_of) for partial in coverage.clashes[pair]]
            for pair in sorted(coverage.impossible)
        ],
    )


class _Space:
    def __init__(
        self,
        planner: Planner,
        resolves: Callable[[Needs], Answer],
        has_file: Callable[[str, str, str], bool],
    ) -> None:
        self.planner, self._resolves, self._has_file = planner, resolves, has_file
        # Packages lead, so that "oldest" is the oldest stack and not just the oldest Python.
        self.names = sorted(planner.axes, key=lambda n: (n in planner.variables, n == "python"))
        self.values = [oldest_first(planner.axes[name]) for name in self.names]
        self.packages = [n for n in self.names if n != "python" and n not in planner.variables]

    def labels(self, row: Row) -> Labels:
        return {name: label_of(value) for name, value in self._point(dict(enumerate(row))).items()}

    def pair(self, pair: Pair) -> Labels:
        return {self.names[axis]: label_of(self.values[axis][value]) for axis, value in pair}

    def row(self, labels: Labels) -> Row | None:
        """An earlier row; a release that a newer patch has replaced moves on to that patch."""
        row = []
        for name, values in zip(self.names, self.values, strict=True):
            known, old = [label_of(value) for value in values], labels.get(name, "")
            series = [n for n, new in enumerate(known) if new.split(".")[:2] == old.split(".")[:2]]
            if old not in known and not series and len(known) > 1:
                return None
            row.append(known.index(old) if old in known else series[-1] if series else 0)
        return tuple(row)

    def clash(self, refused: Partial, conflict_of: Callable[[Needs], str]) -> Clash:
        reason = self._objection(refused)
        if not reason and (needs := self._question(refused)):
            reason = conflict_of(needs)
        values = {self.names[axis]: label_of(self.values[axis][n]) for axis, n in refused.items()}
        return Clash(values, reason)

    def allowed(self, partial: Partial) -> bool:
        return not self._objection(partial)

    def resolves(self, partial: Partial) -> Answer:
        needs = self._question(partial)
        return self._resolves(needs) if needs else Answer.YES

    def _objection(self, partial: Partial) -> str:
        """Return what rules a partial row out without the resolver, or the empty string."""
        point = self._point(partial)
        if not self._python_known(point):
            point = {name: value for name, value in point.items() if not self._wordy(name, point)}
        for rule in self.planner.rules(self.planner.facts(point)):
            if rule.exclude:
                objection = f"a rule excludes {' and '.join(rule.when)}"
                return f"{objection}: {rule.reason}" if rule.reason else objection
        if not self._python_known(point):
            return ""
        python = self.planner.python(point)
        present = [name for name in self.packages if point.get(name, NONE) != NONE]
        wants = [self.planner.want(name, point[name], python) for name in present]
        for want in wants:
            if not (want.url or self._has_file(want.dist, want.specifier, python)):
                return f"{want.requirement()} has no file for Python {python} on this platform"
        return ""

    def _question(self, partial: Partial) -> Needs | None:
        """Return needs that are easier to meet than those of any completion, if there are such."""
        planner, point = self.planner, self._point(partial)
        if not self._python_known(point):
            return None
        facts = planner.facts(point)
        needs = planner.needs(point, planner.rules(facts))
        unset = [name for name in self.names if name not in point]
        unknown = {alias for name in unset for alias in planner.names_of(name)}
        for rule in planner.matrix.rules:
            settled = [text for text in rule.when if parse(text).name not in unknown]
            if (
                (rule.force or rule.as_of)
                and len(settled) < len(rule.when)
                and holds(settled, facts)
            ):
                return None
        open_packages = [name for name in unset if name in self.packages]
        if open_packages:
            dists = {name: planner.naming.dist(name, needs.python)[0] for name in open_packages}
            may_be_absent = set(planner.naming.provided(set(dists.values()), needs.python))
            may_be_absent |= {dists[name] for name in dists if NONE in planner.axes[name]}
            needs = msgspec.structs.replace(
                needs,
                excludes=tuple(sorted({*needs.excludes, *may_be_absent})),
                as_of=None if needs.as_of == RELEASE else needs.as_of,
            )
        return needs

    def _point(self, partial: Partial) -> Point:
        fixed = {axis: 0 for axis, values in enumerate(self.values) if len(values) == 1}
        chosen = sorted((fixed | dict(partial)).items())
        return {self.names[axis]: self.values[axis][value] for axis, value in chosen}

    def _python_known(self, point: Point) -> bool:
        return "python" in point or "python" not in self.names

    def _wordy(self, name: str, point: Point) -> bool:
        """Which release "latest" is depends on the Python."""
        return name in self.packages and not label_of(point[name])[:1].isdigit()
