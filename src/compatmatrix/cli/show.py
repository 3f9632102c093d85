"""`compatmatrix show`."""

import argparse

from msgspec.structs import replace

from compatmatrix.cli import shared
from compatmatrix.errors import ExitCode
from compatmatrix.plan.selection import check_matrices, select
from compatmatrix.reports.cell_view import print_cell
from compatmatrix.reports.terminal import print_run
from compatmatrix.results.facts import facts_of
from compatmatrix.results.store import RunStore

EXAMPLES = """
  compatmatrix show                   the last run
  compatmatrix show numpy2.1 --log    one cell of it, with all that pytest printed
  compatmatrix show --run previous
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)
    parser.add_argument("--run", help="a run's id or a unique part of it, or 'previous'")
    parser.add_argument("--log", action="store_true", help="print each selected cell's log too")
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    store = RunStore(shared.root(arguments))
    folder = store.find(arguments.run)
    run, selection, out = folder.load(), shared.selection(arguments), shared.printer(arguments)
    check_matrices(selection.matrices, {cell.matrix for cell in run.cells})
    cells = select(run.cells, selection, lambda cell: [facts_of(cell, run.aliases), cell.axes])
    run = replace(run, cells=tuple(cells))
    if arguments.json:
        shared.print_json(run)
    elif selection.ids or arguments.log:
        for cell in cells:
            print_cell(out, run, cell, folder.cell_folder(cell.id))
            if arguments.log:
                out.block(folder.log(cell.id), 2)
    else:
        print_run(out, run, store)
    return ExitCode.OK
