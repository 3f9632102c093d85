"""The `show` job: a recorded run, with its failures grouped by cause."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import asdict, replace

from compatmatrix.history.store import RunStore
from compatmatrix.history.triage import Lead, triage
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.plan.selection import Selection, check_matrices, select
from compatmatrix.reports.text import command
from compatmatrix.results.facts import facts_of
from compatmatrix.results.pairs import (
    Side,
    all_axes,
    lacks_only_artifacts,
    producers_of,
)
from compatmatrix.results.record import CellResult, Run
from compatmatrix.shared.conditions import producer_name


class Triaged(msgspec.Struct, frozen=True, kw_only=True):
    """One cause of failure. `history.triage.Lead` explains the fields after `cells`."""

    error: str
    stage: str | None
    cells: dict[str, list[str]]
    """The ids of the tests that fail this way, by cell."""
    blocked: list[str]
    """The pairs that have no verdict because one of those cells made no artifact for them."""
    common: tuple[str, ...]
    side: Side | None
    new: bool | None
    compared_with: str | None
    cell: str
    last_passed: str | None
    changes: tuple[str, ...]
    command: str


class ShownRun(Run, frozen=True, kw_only=True):
    triage: list[Triaged]
    logs: dict[str, str] | UnsetType = UNSET
    """By cell id, if they were asked for."""


class Showing(msgspec.Struct, frozen=True):
    """The document, and what the terminal's view needs besides."""

    document: ShownRun
    run: Run
    """The selected cells. Its `config` is as given now, for the commands that are suggested."""
    leads: list[Lead]
    store: RunStore | None
    """None for a bundle, which has no history and no lasting folders."""
    cell_folders: dict[str, Path]


def show(
    invocation: Invocation, name: str | None, selection: Selection, with_logs: bool = False
) -> Showing:
    """Show the run or bundle that `name` gives, or the last run."""
    with invocation.open_run(name) as (folder, store):
        run = folder.load()
        cells = select_recorded(run, selection)
        logs = {cell.id: folder.log(cell.id) for cell in cells} if with_logs else UNSET
    # Green cells outside the selection still show what the red ones have in common.
    shown = {cell.id for cell in cells} | _red_producers(run, cells)
    evidence = tuple(cell for cell in run.cells if cell.id in shown or not cell.is_red)
    leads = triage(replace(run, cells=evidence), store, None if store else name)
    config_path = invocation.config_path or ""
    triaged = [_triaged(lead, config_path) for lead in leads]
    run = replace(run, cells=cells)
    document = ShownRun(**asdict(run), triage=triaged, logs=logs)
    folders = {cell.id: folder.cell_folder(cell.id) for cell in cells} if store else {}
    return Showing(document, replace(run, config=config_path), leads, store, folders)


def select_recorded(run: Run, selection: Selection) -> tuple[CellResult, ...]:
    if selection == Selection():
        return run.cells  # An empty shard has none, which is no mistake of the user's.
    check_matrices(selection.matrices, {cell.matrix for cell in run.cells})
    return tuple(
        select(run.cells, selection, lambda cell: [facts_of(cell, run.aliases), _labels(run, cell)])
    )


def _labels(run: Run, cell: CellResult) -> dict[str, str]:
    """Return the labels of a cell's axes, in the form in which conditions read a producer's."""
    labels = all_axes(cell)
    for axis in cell.producer_axes:
        # This fact is how a condition tells a producer's name from a package's.
        name = producer_name(axis.partition(".")[0], "platform")
        labels[name] = cell.producer_facts.get(name, run.platform.partition("-")[0])
    return labels


def _red_producers(run: Run, cells: Sequence[CellResult]) -> set[str]:
    """Return the producers whose failures explain why some of these pairs have no verdict."""
    red = {cell.id: cell for cell in run.cells if cell.is_red}
    blocked = filter(lacks_only_artifacts, cells)
    return {producer.id for pair in blocked for producer in producers_of(pair, red)}


def _triaged(lead: Lead, config_path: str) -> Triaged:
    cause = lead.cause
    return Triaged(
        error=cause.headline,
        stage=cause.stage,
        cells={cell_id: [test.id for test in tests] for cell_id, tests in cause.cells.items()},
        blocked=cause.blocked,
        common=lead.common,
        side=lead.side,
        new=lead.new,
        compared_with=lead.compared_with,
        cell=lead.cell,
        last_passed=lead.last_passed,
        changes=lead.changes,
        command=command(config_path, *lead.command),
    )
