"""`compatmatrix diff`."""

import argparse

from compatmatrix.cli import shared
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.diff import diff_runs
from compatmatrix.reports.diff_view import print_diff
from compatmatrix.reports.text import Printer, command
from compatmatrix.words import counted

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
    diff = diff_runs(shared.invocation(arguments), arguments.old, arguments.new)
    if arguments.json:
        shared.print_json(diff)
        return ExitCode.OK
    out = Printer()
    print_diff(out, diff)
    if diff.not_run_again:
        others = counted(diff.not_run_again, "other cell")
        listing = command(arguments.config or "", "diff", diff.old)
        out.line((f"{others} did not run again: {listing}", "dim"))
    return ExitCode.OK
