"""`compatmatrix show`."""

import argparse

from msgspec.structs import asdict, replace

from compatmatrix.cli import shared
from compatmatrix.cli.records import open_run
from compatmatrix.errors import ExitCode
from compatmatrix.history.triage import Finding, triage
from compatmatrix.plan.selection import Selection, check_matrices, select
from compatmatrix.reports.cell_view import print_cell, print_paths
from compatmatrix.reports.terminal import print_run
from compatmatrix.reports.text import command
from compatmatrix.results.facts import facts_of
from compatmatrix.results.record import Run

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
    selection, out = shared.selection(arguments), shared.printer(arguments)
    with open_run(arguments, arguments.run) as (folder, store):
        whole = replace(folder.load(), config=arguments.config or "")
        check_matrices(selection.matrices, {cell.matrix for cell in whole.cells})
        cells = list(whole.cells)  # An empty shard has none, which is no mistake of the user's.
        if selection != Selection():
            cells = select(cells, selection, lambda c: [facts_of(c, whole.aliases), c.axes])
        run = replace(whole, cells=tuple(cells))
        # Green cells outside the selection still show what the red ones have in common.
        shown = {cell.id for cell in cells}
        seen = tuple(cell for cell in whole.cells if cell.id in shown or not cell.is_red)
        findings = triage(replace(whole, cells=seen), store, None if store else arguments.run)
        if arguments.json:
            document = asdict(replace(run, config=folder.header().record.config))
            document["triage"] = [_plain(run, finding) for finding in findings]
            if arguments.log:
                document["logs"] = {cell.id: folder.log(cell.id) for cell in cells}
            shared.print_json(document)
        elif selection.ids or arguments.log:
            source = run.run if store and arguments.run else arguments.run
            for cell in cells:
                print_cell(out, run, cell, store, source)
                if store:
                    print_paths(out, folder.cell_folder(cell.id))
                if arguments.log:
                    out.block(folder.log(cell.id), 2)
        else:
            print_run(out, run, store, findings)
    return ExitCode.OK


def _plain(run: Run, finding: Finding) -> dict[str, object]:
    cause = finding.cause
    return {
        "error": cause.headline,
        "stage": cause.stage,
        "cells": {cell_id: [test.id for test in tests] for cell_id, tests in cause.cells.items()},
        **{name: value for name, value in asdict(finding).items() if name != "cause"},
        "command": command(run.config, *finding.command),
    }
