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
        """Whether a test that the glob matches could lie under this cell's paths."""
        start = re.split(r"[*?]|::", glob)[0]
        paths = [posixpath.normpath(test.split("::")[0]) for test in self.tests]
        return not self.conflict and (
            not paths or any(p == "." or p.startswith(start) or start.startswith(p) for p in paths)
        )

    def may_show(self, bug: Bug, marked: bool = False) -> bool:
        """`marked` says that a test here has the bug's mark, which works beside its globs."""
        if not self.may_hold(bug.when):
            return False
        if bug.stage in WHOLE_CELL_STAGES:
            return bug.stage == "resolve" or not self.conflict
        return marked or any(map(self.may_collect, bug.tests or ["*"]))


def place_of(config: Config, cell: Cell, lock: Lock | None, platform: str) -> Place:
    if lock is None:
        exact = {
            w.dist: w.specifier[2:] for w in cell.spec.axis_packages if not (w.floats or w.url)
        }
        lock, complete = Lock(python=cell.spec.python, platform=platform, pins=exact), False
    else:
        complete = not (lock.urls or lock.locals)
    result = blank_result(make_job(config, cell, lock))
    # Only a conflict is judged by its labels: elsewhere "2.1" is some release that is not known.
    result = result if lock.conflict else msgspec.structs.replace(result, axes={})
    facts = facts_of(result, config.aliases)
    return Place(cell.id, cell.matrix, facts, cell.tests, complete, bool(lock.conflict))


def unknown_names(conditions: Sequence[str], places: Sequence[Place]) -> list[str]:
    """Names that no cell has: a misspelling, more often than not."""
    names = dict.fromkeys(parse(condition).name for condition in conditions)
    return [name for name in names if not any(name in place.facts for place in places)]
