"""`compatmatrix bugs suggest`. Standard output is TOML and nothing else, so it can be appended."""

import argparse
import itertools
import sys
import textwrap
from typing import TYPE_CHECKING

from compatmatrix.cli import bugs_shared, shared
from compatmatrix.cli.bugs_shared import counted
from compatmatrix.cli.records import open_run
from compatmatrix.errors import ExitCode
from compatmatrix.history.store import RunStore
from compatmatrix.reports.text import Printer
from compatmatrix.results.record import CellResult
from compatmatrix.shared.discovery import find_matrix_file

if TYPE_CHECKING:
    from compatmatrix.diagnose.suggest import Suggestion

EXAMPLES = """
  compatmatrix bugs suggest
  compatmatrix bugs suggest --run previous >> known-bugs.toml
  compatmatrix bugs suggest --run nightly.zip
"""

_NAMED = 4
_RUNS_READ = 20


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--run", help="a run's id or a unique part of it, 'previous', or a bundle")


def execute(arguments: argparse.Namespace) -> ExitCode:
    from compatmatrix.diagnose.suggest import suggest

    notes = Printer(sys.stderr)
    with open_run(arguments, arguments.run) as (folder, store):
        run = folder.load()
    has_matrix_file = arguments.config is not None or find_matrix_file(".") is not None
    registry = shared.config(arguments).bugs if has_matrix_file else run.bugs
    earlier = _results_before(store, run.run) if store else []
    suggestions, leftovers = suggest(run, earlier, registry)
    if arguments.json:
        entries = [
            bugs_shared.bug_json(s.id, s.bug)
            | {"cells": s.cells, "also_fits": s.also_fits, "toml": _text(s)}
            for s in suggestions
        ]
        shared.print_json({"format": 1, "run": run.run, "bugs": entries, "leftovers": leftovers})
    else:
        for suggestion in suggestions:
            Printer().line("\n", _text(suggestion).rstrip())
    for leftover in leftovers:
        notes.warning(f"no entry for {leftover.cells[0]}: {leftover.reason}: {leftover.message}")
    if suggestions and registry != run.bugs:
        notes.warning("the registry has changed since that run, and may have some of these already")
    if suggestions:
        notes.line(
            f"\n{counted(len(suggestions), 'entry', 'entries')} from run {run.run}. Give each a "
            "title, and its upstream link in place of `unreported`."
        )
    elif not leftovers:
        notes.line(f"run {run.run} has no unexplained failure")
    return ExitCode.OK


def _results_before(store: RunStore, run: str) -> list[CellResult]:
    folders = itertools.islice(store.newest_first(run), _RUNS_READ)
    return [cell for folder in folders for cell in folder.load().cells]


def _text(suggestion: "Suggestion") -> str:
    from compatmatrix.diagnose.entries import entry_text
    from compatmatrix.diagnose.evidence import spelt

    comments = [f"Seen in {_some(list(suggestion.cells))}."]
    if not suggestion.bug.when:
        comments.append("It passes in no cell, so the results give no condition: add one.")
    if suggestion.also_fits:
        others = _some([spelt(fit) for fit in suggestion.also_fits], "; ")
        comments.append(f"The results also fit: {others}. More cells would tell them apart.")
    lines = [
        f"# {line}\n"
        for comment in comments
        for line in textwrap.wrap(comment, 98, break_long_words=False, break_on_hyphens=False)
    ]
    return "".join(lines) + entry_text(suggestion.id, suggestion.bug)


def _some(items: list[str], separator: str = ", ") -> str:
    more = [f"and {len(items) - _NAMED} more"] * (len(items) > _NAMED)
    return separator.join([*items[:_NAMED], *more])
