"""`compatmatrix bugs suggest`. Standard output is TOML and nothing else, so it can be appended."""

import argparse
import sys

from compatmatrix.cli import shared
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.bugs_suggest import Drafts, suggest_bugs
from compatmatrix.reports.text import Printer
from compatmatrix.words import counted

EXAMPLES = """
  compatmatrix bugs suggest
  compatmatrix bugs suggest --run previous >> known-bugs.toml
  compatmatrix bugs suggest --run nightly.zip
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--run", help="a run's id or a unique part of it, 'previous', or a bundle")


def execute(arguments: argparse.Namespace) -> ExitCode:
    drafts = suggest_bugs(shared.invocation(arguments), arguments.run)
    if arguments.json:
        shared.print_json(drafts)
    else:
        for bug in drafts.bugs:
            Printer().line("\n", bug.toml.rstrip())
    _print_notes(Printer(sys.stderr), drafts)
    return ExitCode.OK


def _print_notes(err: Printer, drafts: Drafts) -> None:
    for leftover in drafts.leftovers:
        err.warning(f"no entry for {leftover.cells[0]}: {leftover.reason}: {leftover.message}")
    for warning in drafts.warnings:
        err.warning(warning)
    if drafts.bugs:
        err.line(
            f"\n{counted(len(drafts.bugs), 'entry', 'entries')} from run {drafts.run}. Give each a "
            "title, and its upstream link in place of `unreported`."
        )
    elif not drafts.leftovers:
        err.line(f"run {drafts.run} has no unexplained failure")
