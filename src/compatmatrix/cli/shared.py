"""The options and first steps that several commands have in common."""

import argparse
import contextlib
import itertools
import sys
from collections.abc import Mapping
from pathlib import Path

from compatmatrix.config.load import Config, find_config, load_config
from compatmatrix.errors import UsageError
from compatmatrix.plan.selection import Selection
from compatmatrix.reports.text import Printer, json_line
from compatmatrix.shared.discovery import find_matrix_file

_RECENT_RUNS = 10


def add_common(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", metavar="PATH", help="the matrix file (default: found upward)")
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def add_subcommands(
    parser: argparse.ArgumentParser, dest: str, described: Mapping[str, tuple[str, str]]
) -> dict[str, argparse.ArgumentParser]:
    """A parser for each name, from its summary and its examples."""
    subcommands = parser.add_subparsers(dest=dest, required=True)
    parsers = {}
    for name, (summary, examples) in described.items():
        parsers[name] = subcommands.add_parser(
            name,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            epilog=f"examples:{examples}",
            formatter_class=parser.formatter_class,
            allow_abbrev=False,
        )
        add_common(parsers[name])
    return parsers


def add_selection(parser: argparse.ArgumentParser) -> None:
    _add_cells(parser, "cells", "*", "a cell's id, a unique part of it, or a glob")
    add_filters(parser)


def add_one_cell(parser: argparse.ArgumentParser, default: str) -> None:
    """For commands that run one cell's tests, and pass on what follows `--`."""
    _add_cells(parser, "cell", "?", f"a cell's id or a unique part of it (default: {default})")
    parser.set_defaults(pytest_args=())


def _add_cells(parser: argparse.ArgumentParser, dest: str, nargs: str, summary: str) -> None:
    action = parser.add_argument(dest, nargs=nargs, metavar="CELL", help=summary)
    vars(action)["completer"] = _recorded_cells  # Where argcomplete looks.


def _recorded_cells(parsed_args: argparse.Namespace, **_: object) -> list[str]:
    """Those of recent runs, since planning may ask the index, which is too slow for a Tab."""
    from compatmatrix.history.store import RunStore

    found: set[str] = set()
    with contextlib.suppress(UsageError):
        for folder in itertools.islice(RunStore(root(parsed_args)).newest_first(), _RECENT_RUNS):
            found.update(cell.id for cell in folder.header().planned)
    return sorted(found)


def add_filters(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "-m", "--matrix", action="append", default=[], help="only this matrix (repeatable)"
    )
    parser.add_argument(
        "--where",
        action="append",
        default=[],
        metavar="CONDITION",
        help="only cells where this holds, such as 'numpy>=2' (repeatable)",
    )


def add_strategy(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--strategy", choices=["full", "pairwise", "extremes"], help="in place of the matrix's own"
    )


def at_least(minimum: int, text: str) -> int:
    if not text.isdecimal() or int(text) < minimum:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {minimum} up")
    return int(text)


def selection(arguments: argparse.Namespace) -> Selection:
    return Selection(tuple(arguments.cells), tuple(arguments.matrix), tuple(arguments.where))


def config(arguments: argparse.Namespace) -> Config:
    return load_config(find_config(arguments.config))


def root(arguments: argparse.Namespace) -> Path:
    """For commands that read records, which a mistake in the matrix file should not stop."""
    if arguments.config is None and find_matrix_file(".") is None:
        return Path.cwd()  # Where `merge` records a run when it has nothing but bundles.
    return find_config(arguments.config).parent


def printer(arguments: argparse.Namespace) -> Printer:
    """With --json, standard output is kept for the document."""
    return Printer(sys.stderr if arguments.json else sys.stdout)


def print_json(value: object) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(json_line(value))
    sys.stdout.buffer.flush()
