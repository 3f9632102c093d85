"""Where an entry or a guard could apply, judged by locks and without running anything."""

import posixpath
import re
from collections.abc import Iterable, Mapping, Sequence

import msgspec

from compatmatrix.config.load import Config
from compatmatrix.config.models import Bug
from compatmatrix.config.registry import WHOLE_CELL_STAGES
from compatmatrix.execute.job import blank_result, make_job
from compatmatrix.locking.lockfile import Lock
from compatmatrix.plan.cells import Cell
from compatmatrix.results.facts import facts_of
from compatmatrix.shared.conditions import holds, parse
from compatmatrix.shared.test_ids import TestId


class Place(msgspec.Struct, frozen=True):
    """A cell, as far as it is known before it runs."""

    id: str
    matrix: str
    facts: Mapping[str, str]
    tests: tuple[str, ...] = ()
    """The paths that pytest is given."""
    complete: bool = True
    """A name that `facts` lacks is surely absent. Not so without a lock, or with a local build."""
    conflict: bool = False

    def may_hold(self, conditions: Iterable[str]) -> bool:
        known = [c for c in conditions if self.complete or parse(c).name in self.facts]
        return holds(known, self.facts)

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


def place_of(config: Config, cell: Cell, lock: Lock | None, platform: str) -> Place:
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
    result = blank_result(make_job(config, cell, lock))
    # Only a conflict is judged by its labels: elsewhere "2.1" is some release that is not known.
    if not lock.conflict:
        result = msgspec.structs.replace(result, axes={})
    facts = facts_of(result, config.aliases)
    return Place(cell.id, cell.matrix, facts, cell.tests, complete, bool(lock.conflict))


def unknown_names(conditions: Sequence[str], places: Sequence[Place]) -> list[str]:
    """Return the names that no cell has, which are most often misspelt."""
    names = dict.fromkeys(parse(condition).name for condition in conditions)
    return [name for name in names if not any(name in place.facts for place in places)]
