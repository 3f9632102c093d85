"""`compatmatrix list`."""

import argparse

from compatmatrix.cli import shared
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.list import ListOptions, list_cells

EXAMPLES = """
  compatmatrix list
  compatmatrix list -m conversion --where 'numpy>=2'
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)
    shared.add_strategy(parser)
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    options = ListOptions(selection=shared.selection(arguments), strategy=arguments.strategy)
    listing = list_cells(shared.invocation(arguments), options)
    shared.print_warnings(listing.warnings)
    if arguments.json:
        shared.print_json(listing)
    else:
        print("\n".join(cell.id for cell in listing.cells))
    return ExitCode.OK
