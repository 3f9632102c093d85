"""`compatmatrix bugs list`."""

import argparse

from compatmatrix.cli import shared
from compatmatrix.cli.bugs_view import print_field, print_heading
from compatmatrix.diagnose.evidence import spelt
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.bugs_list import ListedBug, list_bugs
from compatmatrix.reports.text import Printer
from compatmatrix.words import counted

EXAMPLES = """
  compatmatrix bugs list               # the whole registry, against every matrix
  compatmatrix bugs list -m incidents  # only the bugs that can show there
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    listing = list_bugs(shared.invocation(arguments), shared.selection(arguments))
    if arguments.json:
        shared.print_json(listing)
        return ExitCode.OK
    out = Printer()
    for bug in listing.bugs:
        _print_bug(out, bug)
    bugs = counted(len(listing.bugs), "known bug")
    out.line(f"{bugs}, against {counted(listing.cells_checked, 'cell')}")
    return ExitCode.OK


def _print_bug(out: Printer, bug: ListedBug) -> None:
    effect = f"expects {bug.error}" if bug.action == "expect" else "skips its tests"
    if bug.stage:
        effect += f", at {bug.stage}"
    cells = [
        cell.id if cell.certain else f"{cell.id} (perhaps: its lock cannot say)"
        for cell in bug.cells
    ]
    recorded_tests = list(dict.fromkeys(test for cell in bug.cells for test in cell.tests))
    print_heading(out, bug)
    print_field(out, "when", [spelt(bug.when)])
    print_field(out, "effect", [effect])
    print_field(out, "cells", cells or ["none"])
    print_field(out, "tests", recorded_tests or bug.tests)
    if bug.workaround:
        print_field(out, "workaround", [bug.workaround])
    out.line()
