"""`compatmatrix bugs suggest`. Standard output is TOML and nothing else, so it can be appended."""

import argparse
import sys
import textwrap
from typing import TYPE_CHECKING

from compatmatrix.cli import bugs_shared, shared
from compatmatrix.cli.bugs_shared import counted
from compatmatrix.errors import ExitCode
from compatmatrix.reports.text import Printer
from compatmatrix.results.store import RunStore

if TYPE_CHECKING:
    from compatmatrix.diagnose.suggest import Suggestion

EXAMPLES = """
  compatmatrix bugs suggest
  compatmatrix bugs suggest --run previous >> known-bugs.toml
"""

_NAMED = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--run", help="a run's id or a unique part of it, or 'previous'")


def execute(arguments: argparse.Namespace) -> ExitCode:
    from compatmatrix.diagnose.suggest import suggest

    config, notes = shared.config(arguments), Printer(sys.stderr)
    store = RunStore(config.root)
    run = store.find(arguments.run).load()
    earlier = list(bugs_shared.newest_results(store, run.run, run.cells))
    suggestions, leftovers = suggest(run, earlier, config.bugs)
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
    if suggestions and config.bugs != run.bugs:
        notes.warning("the registry has changed since that run, and may have some of these already")
    if suggestions:
        notes.line(
            f"\n{counted(len(suggestions), 'entry', 'entries')} from run {run.run}. Give each a "
            "title, and its upstream link in place of `unreported`."
        )
    elif not leftovers:
        notes.line(f"run {run.run} has no unexplained failure")
    return ExitCode.OK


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
