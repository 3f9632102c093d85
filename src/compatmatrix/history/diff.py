"""What changed between two runs. Pure."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Literal

import msgspec

from compatmatrix.history.moves import versions_moved
from compatmatrix.results.causes import each_failure, short_headline, signature
from compatmatrix.results.record import (
    FORMAT,
    GREEN_STATUSES,
    RED_OUTCOMES,
    CellResult,
    Outcome,
    Run,
    Status,
    TestResult,
)
from compatmatrix.shared.test_ids import TestId

Kind = Literal["newly-red", "newly-green", "changed", "added", "gone"]


class Move(msgspec.Struct, frozen=True):
    """A value in each run. It is None in a run that lacks it."""

    old: str | None
    new: str | None


class TestChange(msgspec.Struct, frozen=True):
    __test__ = False

    id: str
    old: Outcome | None
    new: Outcome | None
    message: str
    """The error, where it is red now."""


class CellChange(msgspec.Struct, frozen=True):
    id: str
    change: Kind
    old: Status | None
    new: Status | None
    partial: bool = False
    """One of the runs had only some of its tests, so only those are compared."""
    message: str = ""
    packages: dict[str, Move] = {}
    tests: tuple[TestChange, ...] = ()


class MeasurementChange(msgspec.Struct, frozen=True):
    """A measurement of a test that ran both times. It is None in a run that did not take it."""

    cell: str
    test: str
    name: str
    old: float | None
    new: float | None


class Diff(msgspec.Struct, frozen=True, kw_only=True):
    format: int = FORMAT
    old: str
    new: str
    context: dict[str, Move]
    """The commit, platform or pytest arguments, where they differ."""
    cells: list[CellChange]
    unchanged: int
    not_run_again: int = 0
    """How many cells of the old run were left out, where the user did not name that run."""
    measurements: list[MeasurementChange] = []
    """They are apart from `cells`, since a timing differs in every run and changes no verdict."""


def diff(old: Run, new: Run) -> Diff:
    before, after = ({cell.id: cell for cell in run.cells} for run in (old, new))
    aliases = old.aliases | new.aliases
    changes = [_cell(before.get(cell.id), cell, aliases) for cell in new.cells]
    measurements: list[MeasurementChange] = []
    for cell in new.cells:
        if cell.id in before:
            measurements += _measurements(before[cell.id], cell)
    gone = [CellChange(c.id, "gone", c.status, None) for c in old.cells if c.id not in after]
    context = {
        "commit": Move(old.commit, new.commit),
        "platform": Move(old.platform, new.platform),
        "pytest_args": Move(*(" ".join(run.pytest_args) or None for run in (old, new))),
    }
    return Diff(
        old=old.run,
        new=new.run,
        context={name: move for name, move in context.items() if move.old != move.new},
        cells=[*filter(None, changes), *gone],
        unchanged=changes.count(None),
        measurements=measurements,
    )


def _measurements(old: CellResult, new: CellResult) -> Iterator[MeasurementChange]:
    before = {test.id: test for test in old.tests}
    for test in new.tests:
        earlier = before.get(test.id)
        if earlier is None:
            continue
        for name in test.measurements | earlier.measurements:
            was = earlier.measurements.get(name)
            now = test.measurements.get(name)
            # A test that ended otherwise may not have got that far, and is listed as changed.
            is_comparable = None not in (was, now) or earlier.outcome == test.outcome
            if was != now and is_comparable:
                yield MeasurementChange(new.id, test.id, name, was, now)


def _cell(
    old: CellResult | None, new: CellResult, aliases: Mapping[str, Sequence[str]]
) -> CellChange | None:
    message = new.message if new.is_red else ""
    if old is None:
        return CellChange(new.id, "added", None, new.status, new.partial, message)
    tests = _tests(old, new)
    packages = {name: Move(*pair) for name, pair in versions_moved(old, new, aliases).items()}
    same_message = bool(old.tests) or signature(old.message) == signature(new.message)
    kind: Kind = "changed"
    if new.is_red and old.status in GREEN_STATUSES:
        kind = "newly-red"
    elif old.is_red and new.status in GREEN_STATUSES and _were_repeated(old, new):
        kind = "newly-green"
    elif old.status == new.status and same_message and not (tests or packages):
        return None
    partial = old.partial or new.partial
    return CellChange(new.id, kind, old.status, new.status, partial, message, packages, tests)


def _were_repeated(old: CellResult, new: CellResult) -> bool:
    """Leaving out a red test does not turn a cell green."""
    ran = {test.id for test in new.tests} | {TestId.parse(test.id).path for test in new.tests}
    return not new.partial or all(t.id in ran for t in old.tests if t.outcome in RED_OUTCOMES)


def _tests(old: CellResult, new: CellResult) -> tuple[TestChange, ...]:
    before, after = ({test.id: test for test in cell.tests} for cell in (old, new))
    complete = all(
        not cell.partial
        and cell.status != "cancelled"
        and any(not t.collection for t in cell.tests)
        for cell in (old, new)
    )
    found = []
    for test_id in after | before:
        one = before.get(test_id)
        other = after.get(test_id)
        # A test that one run did not get to has not changed, but a failure is news anyhow.
        if ((one and other) or complete or _errors(other)) and _state(one) != _state(other):
            outcomes = one.outcome if one else None, other.outcome if other else None
            found.append(TestChange(test_id, *outcomes, _news(one, other)))
    return tuple(sorted(found, key=lambda change: not change.message))


def _errors(test: TestResult | None) -> dict[str, str]:
    """Return the headline of each failure of a red test, by its signature."""
    failures = each_failure(test) if test and test.outcome in RED_OUTCOMES else []
    return {signature(line): line for line in map(short_headline, failures)}


def _news(old: TestResult | None, new: TestResult | None) -> str:
    """Return an error that the test did not have before, or else the one that makes it red."""
    if new is None or new.outcome not in RED_OUTCOMES:
        return ""
    before = _errors(old)
    added = [line for key, line in _errors(new).items() if key not in before]
    return added[0] if before and added else short_headline(new)


def _state(test: TestResult | None) -> tuple[str, str | None, set[str]] | None:
    return (test.outcome, test.bug, set(_errors(test))) if test else None
