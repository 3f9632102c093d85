"""The `bugs list` job: each known bug, with the cells and tests that it covers."""

from collections.abc import Sequence

import msgspec
from msgspec.structs import asdict, replace

from compatmatrix.config.load import Config
from compatmatrix.config.models import Bug
from compatmatrix.diagnose.reach import Place, places_of
from compatmatrix.execute.engine import Engine
from compatmatrix.history.queries import standing_results
from compatmatrix.jobs.bug_document import BugDocument
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.locking.planning import make_plan
from compatmatrix.plan.selection import Selection
from compatmatrix.results.record import TestResult
from compatmatrix.shared.bug_scope import names_test


class CoveredCell(msgspec.Struct, frozen=True):
    id: str
    certain: bool
    """False where the cell's lock cannot say whether the bug's conditions hold."""
    tests: list[str]
    """The covered tests, as far as recorded runs know them."""


class ListedBug(BugDocument, frozen=True, kw_only=True):
    cells: list[CoveredCell]


class BugList(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    bugs: list[ListedBug]
    cells_checked: int


def list_bugs(invocation: Invocation, selection: Selection) -> BugList:
    """List the registry. A selection leaves out the bugs that cannot show in its cells."""
    config = invocation.config()
    with invocation.engine() as engine:
        places = planned_places(config, engine, selection)
    # Marks are known only once the tests are collected, so this reads recorded runs.
    recorded: dict[str, list[TestResult]] = {}
    for cell in standing_results(invocation.runs()):
        recorded.setdefault(cell.id, []).extend(cell.tests)
    listed = []
    for bug_id, bug in config.bugs.items():
        cells = []
        for place in places:
            tests = _covered(bug_id, bug, recorded.get(place.id, []))
            if place.may_show(bug, bool(tests)):
                cells.append(CoveredCell(place.id, place.surely_holds(bug.when), tests))
        if cells or selection == Selection():
            listed.append(ListedBug(**asdict(bug), id=bug_id, cells=cells))
    return BugList(bugs=listed, cells_checked=len(places))


def planned_places(config: Config, engine: Engine, selection: Selection) -> list[Place]:
    """Return the selected cells, of every matrix and not only of the default ones."""
    everywhere = replace(selection, matrices=selection.matrices or tuple(config.matrices))
    plan = make_plan(config, engine.resolver, engine.locks, everywhere)
    return list(places_of(config, plan.cells, engine.locks.nearest, engine.platform).values())


def _covered(bug_id: str, bug: Bug, tests: Sequence[TestResult]) -> list[str]:
    covered = []
    for test in tests:
        if test.lacks_artifact and test.collection:  # It stands for a test of the producer.
            continue
        has_met_it = test.bug == bug_id and not test.lacks_artifact
        if has_met_it or names_test(bug_id, bug.tests, test.id, test.marks):
            covered.append(test.id)
    return covered
