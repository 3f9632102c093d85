"""The options and first steps that several commands have in common."""

import argparse
import contextlib
import sys
from collections.abc import Iterable, Mapping
from pathlib import Path

from compatmatrix.errors import UsageError
from compatmatrix.history.queries import recent_cell_ids
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.plan.selection import Selection
from compatmatrix.reports.text import Printer, json_line


def add_common(
    parser: argparse.ArgumentParser, config_help: str = "the matrix file (default: found upward)"
) -> None:
    parser.add_argument("--config", metavar="PATH", help=config_help)
    add_output_options(parser)


def add_output_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--json", action="store_true", help="print one JSON document")
    add(
        "--verbose",
        action="store_true",
        help="log each command that is started, and why a result was or was not reused",
    )


def add_subcommands(
    parser: argparse.ArgumentParser, dest: str, described: Mapping[str, tuple[str, str]]
) -> dict[str, argparse.ArgumentParser]:
    """Return a parser for each name, from its summary and its examples."""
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
    """Add the argument of a command that runs one cell, and passes on what follows `--`."""
    _add_cells(parser, "cell", "?", f"a cell's id or a unique part of it (default: {default})")
    parser.set_defaults(pytest_args=())


def add_required_cell(parser: argparse.ArgumentParser) -> None:
    _add_cells(parser, "cell", None, "a cell's id or a unique part of it")


def _add_cells(parser: argparse.ArgumentParser, dest: str, nargs: str | None, summary: str) -> None:
    action = parser.add_argument(dest, nargs=nargs, metavar="CELL", help=summary)
    vars(action)["completer"] = _recorded_cells  # Where argcomplete looks.


def _recorded_cells(parsed_args: argparse.Namespace, **_: object) -> list[str]:
    """Complete from recent runs, since planning may ask the index, which is too slow for a Tab."""
    with contextlib.suppress(UsageError):
        return sorted(recent_cell_ids(invocation(parsed_args).runs()))
    return []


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


def output_path(text: str) -> Path | None:
    """Read the value of `-o`, where "-" means standard output."""
    return None if text == "-" else Path(text)


def at_least(minimum: int, text: str) -> int:
    if not text.isdecimal() or int(text) < minimum:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from {minimum} up")
    return int(text)


def selection(arguments: argparse.Namespace) -> Selection:
    return Selection(tuple(arguments.cells), tuple(arguments.matrix), tuple(arguments.where))


def invocation(arguments: argparse.Namespace) -> Invocation:
    return Invocation(arguments.config)


def printer(arguments: argparse.Namespace) -> Printer:
    """Return where text goes. With --json, standard output is kept for the document."""
    return Printer(sys.stderr if arguments.json else sys.stdout)


def names_beside(main_file: str, files: Iterable[str]) -> list[str]:
    """Return the names of files that were written beside another, with one name for a folder."""
    names = set()
    for file in files:
        first, *below = Path(file).relative_to(Path(main_file).parent).parts
        names.add(f"{first}/" if below else first)
    return sorted(names)


def print_warnings(warnings: Iterable[str]) -> None:
    """Print to standard error, for commands whose standard output is read by programs."""
    for warning in warnings:
        Printer(sys.stderr).warning(warning)


def print_text(text: str) -> None:
    """Print a file's content as it is: in UTF-8, and with its own line ends."""
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def print_json(value: object) -> None:
    sys.stdout.flush()
    sys.stdout.buffer.write(json_line(value))
    sys.stdout.buffer.flush()
