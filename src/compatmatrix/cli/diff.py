"""`compatmatrix diff`."""

import argparse

from msgspec.structs import replace

from compatmatrix.cli import shared
from compatmatrix.cli.records import open_run
from compatmatrix.errors import ExitCode, UsageError
from compatmatrix.history.diff import diff
from compatmatrix.history.store import RunStore
from compatmatrix.reports.diff_view import print_diff
from compatmatrix.reports.text import command, counted
from compatmatrix.results.record import Run

EXAMPLES = """
  compatmatrix diff                       # the last run against its cells' run before
  compatmatrix diff monday.zip            # the last run against a bundle
  compatmatrix diff monday.zip tuesday.zip
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = "a run's id or a unique part of it, or a bundle"
    parser.add_argument(
        "old",
        nargs="?",
        metavar="OLD",
        help=f"{what} (default: the latest earlier run of the same cells)",
    )
    parser.add_argument("new", nargs="?", metavar="NEW", help="the same (default: last)")
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    new, left_out = _load(arguments, arguments.new), 0
    if arguments.old:
        old = _load(arguments, arguments.old)
    else:
        # A record does not say whether a cell was deselected or removed, so none is called gone.
        cell_ids = {cell.id for cell in new.cells}
        whole = _run_before(RunStore(shared.root(arguments)), new.run, cell_ids)
        old = replace(whole, cells=tuple(cell for cell in whole.cells if cell.id in cell_ids))
        left_out = len(whole.cells) - len(old.cells)
    changes = diff(old, new)
    if arguments.json:
        shared.print_json(changes)
    else:
        out = shared.printer(arguments)
        print_diff(out, changes)
        if left_out:
            listing = command(arguments.config or "", "diff", old.run)
            out.line((f"{counted(left_out, 'other cell')} did not run again: {listing}", "dim"))
    return ExitCode.OK


def _run_before(store: RunStore, run_id: str, cell_ids: set[str]) -> Run:
    """The latest that had all these cells; else the latest that had any; else the latest."""
    best, best_rank = None, (False, False)
    for folder in store.newest_first(run_id):
        planned = {cell.id for cell in folder.header().planned}
        rank = cell_ids <= planned, bool(cell_ids & planned)
        if best is None or rank > best_rank:
            best, best_rank = folder, rank
        if all(rank):
            break
    if best is None:
        raise UsageError("only one run is recorded here; run again, or name a bundle to compare")
    return best.load()


def _load(arguments: argparse.Namespace, name: str | None) -> Run:
    with open_run(arguments, name) as (folder, _):
        return folder.load()
