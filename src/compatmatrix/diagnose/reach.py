"""Where an entry or a guard could apply, judged by locks and without running anything."""

import posixpath
import re
from collections.abc import Callable, Iterable, Mapping, Sequence

import msgspec
from msgspec.structs import replace

from compatmatrix.config.load import Config
from compatmatrix.config.models import Bug
from compatmatrix.config.registry import WHOLE_CELL_STAGES
from compatmatrix.diagnose.applicable import producer_names
from compatmatrix.execute.job import blank_result, make_job
from compatmatrix.locking.lockfile import Lock
from compatmatrix.plan.cells import Cell, with_producers
from compatmatrix.plan.commands import commands_by_id
from compatmatrix.results.facts import facts_of
from compatmatrix.shared.conditions import holds, name_among, normalise, seen_by_consumer
from compatmatrix.shared.test_ids import TestId

_ITSELF = ""


class Place(msgspec.Struct, frozen=True):
    """A cell, as far as it is known before it runs."""

    id: str
    matrix: str
    facts: Mapping[str, str]
    tests: tuple[str, ...] = ()
    """The paths that pytest is given, and the ids of the cell's commands."""
    incomplete: frozenset[str] = frozenset()
    """The sides that may have a package which `facts` lacks: they have no lock, or a local build.
    A producer goes by its matrix's name, and the cell itself by ""."""
    conflict: bool = False
    """It or a producer does not resolve, so it is never installed."""
    producer_names: frozenset[str] = frozenset()
    """They tell a condition on any producer in the matrix file from one on a package."""

    def may_hold(self, conditions: Iterable[str]) -> bool:
        return holds(filter(self._can_decide, conditions), self.facts)

    def _can_decide(self, condition: str) -> bool:
        if name_among(condition, self.facts) in self.facts:
            return True
        side, _, _ = name_among(condition, self.producer_names).rpartition(".")
        return side not in self.incomplete

    def surely_holds(self, conditions: Iterable[str]) -> bool:
        return holds(conditions, self.facts)

    def may_collect(self, glob: str) -> bool:
        """Return whether a test that the glob matches could lie under this cell's paths."""
        if self.conflict:
            return False
        start = re.split(r"[*?]", TestId.parse(glob).path)[0]
        for test in self.tests or ["."]:
            path = posixpath.normpath(TestId.parse(test).path)
            if path == "." or path.startswith(start) or start.startswith(path):
                return True
        return False

    def may_show(self, bug: Bug, marked: bool = False) -> bool:
        """Return whether the bug could show in this cell.

        `marked` says that a test here has the bug's mark, which works beside its globs.
        """
        if not self.may_hold(bug.when):
            return False
        if bug.stage in WHOLE_CELL_STAGES:
            return bug.stage == "resolve" or not self.conflict
        return marked or any(map(self.may_collect, bug.tests or ["*"]))


def places_of(
    config: Config, cells: Iterable[Cell], lock_of: Callable[[Cell], Lock | None], platform: str
) -> dict[str, Place]:
    """Return the cells and their producers as places, by id."""
    names = producer_names(config)
    locks: dict[str, Lock | None] = {}
    places: dict[str, Place] = {}

    def place_of(cell: Cell) -> Place:
        if cell.lock_name not in locks:
            locks[cell.lock_name] = lock_of(cell)
        if cell.id not in places:
            alone = _alone(config, cell, locks[cell.lock_name], platform)
            place = _paired(alone, place_of(cell.producer)) if cell.producer else alone
            places[cell.id] = replace(place, producer_names=names)
        return places[cell.id]

    return {cell.id: place_of(cell) for cell in with_producers(cells)}


def _paired(consumer: Place, producer: Place) -> Place:
    theirs = {side or normalise(producer.matrix) for side in producer.incomplete}
    return replace(
        consumer,
        facts={**consumer.facts, **seen_by_consumer(producer.matrix, producer.facts)},
        incomplete=consumer.incomplete | theirs,
        conflict=consumer.conflict or producer.conflict,
    )


def _alone(config: Config, cell: Cell, lock: Lock | None, platform: str) -> Place:
    """Return a cell as a place that knows nothing of its producer."""
    if lock is None:
        exact = {
            package.dist: package.specifier.removeprefix("==")
            for package in cell.spec.axis_packages
            if not (package.floats or package.url)
        }
        lock = Lock(python=cell.spec.python, platform=platform, pins=exact)
        complete = False
    else:
        complete = not (lock.urls or lock.locals)
    result = replace(blank_result(make_job(config, cell, lock)), producer_facts={})
    # Only a conflict is judged by its labels: elsewhere "2.1" is some release that is not known.
    if not lock.conflict:
        result = replace(result, axes={})
    facts = facts_of(result, config.aliases)
    incomplete = frozenset(() if complete else [_ITSELF])
    tests = (*cell.tests, *commands_by_id(cell))
    return Place(cell.id, cell.matrix, facts, tests, incomplete, bool(lock.conflict))


def unknown_names(conditions: Sequence[str], places: Sequence[Place]) -> list[str]:
    """Return the names that no cell has, which are most often misspelt."""
    known = {name for place in places for name in place.facts}
    names = dict.fromkeys(name_among(condition, known) for condition in conditions)
    return [name for name in names if name not in known]
