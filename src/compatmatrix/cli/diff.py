"""`compatmatrix diff`."""

import argparse

from compatmatrix.cli import shared
from compatmatrix.cli.records import open_run
from compatmatrix.errors import ExitCode, UsageError
from compatmatrix.reports.diff_view import print_diff
from compatmatrix.results.diff import diff
from compatmatrix.results.record import Run
from compatmatrix.results.store import RunStore

EXAMPLES = """
  compatmatrix diff                         the last run against the one before it
  compatmatrix diff monday.zip              the last run against a bundle
  compatmatrix diff monday.zip tuesday.zip
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    what = "a run's id or a unique part of it, or a bundle"
    parser.add_argument("old", nargs="?", metavar="OLD", help=f"{what} (default: previous)")
    parser.add_argument("new", nargs="?", metavar="NEW", help="the same (default: last)")
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    if arguments.old is None and len(RunStore(shared.root(arguments)).ids()) == 1:
        raise UsageError("only one run is recorded here; run again, or name a bundle to compare")
    changes = diff(_load(arguments, arguments.old or "previous"), _load(arguments, arguments.new))
    if arguments.json:
        shared.print_json(changes)
    else:
        print_diff(shared.printer(arguments), changes)
    return ExitCode.OK


def _load(arguments: argparse.Namespace, name: str | None) -> Run:
    with open_run(arguments, name) as (folder, _):
        return folder.load()
