"""The options and first steps that several commands have in common."""

import argparse
import sys
from pathlib import Path

from compatmatrix.config.load import Config, find_config, load_config
from compatmatrix.plan.selection import Selection
from compatmatrix.reports.text import Printer, json_line
from compatmatrix.testing._discovery import find_matrix_file


def add_common(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--config", metavar="PATH", help="the matrix file (default: found upward)")
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def add_selection(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "cells", nargs="*", metavar="CELL", help="a cell's id, a unique part of it, or a glob"
    )
    add_filters(parser)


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
