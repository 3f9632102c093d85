"""What the subcommands of `bugs` have in common."""

import itertools
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

import msgspec

from compatmatrix.config.load import Config
from compatmatrix.config.models import Bug
from compatmatrix.history.store import RunStore
from compatmatrix.plan.selection import Selection
from compatmatrix.reports.text import Printer
from compatmatrix.results.record import CellResult

if TYPE_CHECKING:
    from compatmatrix.diagnose.reach import Place
    from compatmatrix.execute.engine import Engine

_RUNS_READ = 20
_LISTED = 8


def places(config: Config, engine: "Engine", selection: Selection | None = None) -> "list[Place]":
    """With no selection, the cells of every matrix and not only of the default ones."""
    from compatmatrix.diagnose.reach import place_of
    from compatmatrix.locking.planning import make_plan

    selection, locks = selection or Selection(), engine.locks
    everywhere = selection.matrices or tuple(config.matrices)
    plan = make_plan(
        config,
        engine.resolver,
        engine.locks,
        msgspec.structs.replace(selection, matrices=everywhere),
    )
    return [place_of(config, cell, locks.nearest(cell), engine.platform) for cell in plan.cells]


def newest_results(store: RunStore) -> Iterator[CellResult]:
    """Yield the last word of recent runs on each cell and test.

    A cell comes more than once if its tests were last run at different times.
    """
    told: dict[str, set[str]] = {}
    locks: dict[str, str] = {}
    for folder in itertools.islice(store.newest_first(), _RUNS_READ):
        for cell in folder.load().cells:
            if cell.status == "cancelled" or locks.setdefault(cell.id, cell.lock) != cell.lock:
                continue
            tests = tuple(test for test in cell.tests if test.id not in told.get(cell.id, ()))
            if tests or cell.id not in told:
                told.setdefault(cell.id, set()).update(test.id for test in tests)
                yield msgspec.structs.replace(cell, tests=tests)


def bug_json(bug_id: str, bug: Bug) -> dict[str, object]:
    """With every key, also those that the entry leaves out."""
    return {"id": bug_id, **msgspec.structs.asdict(bug)}


def print_heading(out: Printer, bug_id: str, bug: Bug) -> None:
    out.line((bug_id, "bold blue"), f": {bug.title}")
    print_field(out, "link", [bug.url or "unreported"])


def print_field(out: Printer, label: str, lines: Sequence[str], most: int = _LISTED) -> None:
    shown = lines if len(lines) <= most + 1 else [*lines[:most], f"and {len(lines) - most} more"]
    for number, line in enumerate(shown):
        out.line((f"  {'' if number else label:<12}", "dim"), line)


def counted(number: int, word: str, plural: str = "") -> str:
    return f"{number} {word if number == 1 else plural or word + 's'}"
