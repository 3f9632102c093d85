"""`compatmatrix show`."""

import argparse

from compatmatrix.cli import shared
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.show import Showing, show
from compatmatrix.reports.cell_view import print_cell, print_paths
from compatmatrix.reports.terminal import print_run
from compatmatrix.reports.text import Printer

EXAMPLES = """
  compatmatrix show                 # the last run
  compatmatrix show numpy2.1 --log  # one cell of it, with all that pytest printed
  compatmatrix show --run previous
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)
    parser.add_argument("--run", help="a run's id or a unique part of it, 'previous', or a bundle")
    parser.add_argument("--log", action="store_true", help="print each selected cell's log too")
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    selection = shared.selection(arguments)
    showing = show(shared.invocation(arguments), arguments.run, selection, arguments.log)
    if arguments.json:
        shared.print_json(showing.document)
    elif selection.ids or arguments.log:
        _print_cells(Printer(), showing, arguments.run)
    else:
        print_run(Printer(), showing.run, showing.store, showing.leads)
    return ExitCode.OK


def _print_cells(out: Printer, showing: Showing, given_run: str | None) -> None:
    run = showing.run
    logs = showing.document.logs
    source = run.run if showing.store and given_run else given_run
    for cell in run.cells:
        print_cell(out, run, cell, showing.store, source)
        if cell.id in showing.cell_folders:
            print_paths(out, showing.cell_folders[cell.id])
        # The log of a cell that never started may hold only its message, which is printed above.
        if logs and logs[cell.id].strip() != cell.message:
            out.block(logs[cell.id], 2)
