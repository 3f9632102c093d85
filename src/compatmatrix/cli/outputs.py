"""The files that `run` and `merge` can write beside the record."""

import argparse
from pathlib import Path

from compatmatrix.results.record import Run
from compatmatrix.results.store import RunFolder, RunStore


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--bundle", type=Path, metavar="FILE", help="the run as one portable file")


def paths(arguments: argparse.Namespace) -> list[Path]:
    return [path for path in [arguments.bundle] if path]


def write(arguments: argparse.Namespace, run: Run, folder: RunFolder, store: RunStore) -> None:
    if arguments.bundle:
        from compatmatrix.results.bundle import write_bundle

        write_bundle(folder, arguments.bundle)
