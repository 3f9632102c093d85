"""`compatmatrix merge`."""

import argparse
from pathlib import Path

from compatmatrix.cli import run_output, shared
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.merge import merge_bundles

EXAMPLES = """
  compatmatrix merge shard-1.zip shard-2.zip shard-3.zip
  compatmatrix merge bundles --bundle run.zip  # every .zip in a folder, into one bundle
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "bundles",
        nargs="+",
        type=Path,
        metavar="BUNDLE",
        help="what `run --shard I/N --bundle` wrote, or a folder of those",
    )
    run_output.add_arguments(parser)
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    invocation = shared.invocation(arguments)
    files = run_output.files(arguments)
    return run_output.call_and_print(
        arguments, lambda: merge_bundles(invocation, arguments.bundles, files)
    )
