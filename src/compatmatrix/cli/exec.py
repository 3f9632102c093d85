"""`compatmatrix exec`."""

import argparse
import sys

from compatmatrix.cli import shared
from compatmatrix.cli.run_progress import RunProgress
from compatmatrix.jobs.exec import ExecOptions, exec_in_cell
from compatmatrix.reports.text import Printer

EXAMPLES = """
  compatmatrix exec numpy2.1 -- python -c 'import numpy; print(numpy.__version__)'
  compatmatrix exec numpy1.26 -- pytest -k lstm --pdb
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [-h] [--config PATH] [--json] [--verbose] CELL -- COMMAND..."
    shared.add_required_cell(parser)
    parser.set_defaults(command_words=())
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> int:
    options = ExecOptions(
        cell=arguments.cell, command=arguments.command_words, on_terminal=not arguments.json
    )
    # Standard output is the command's alone, so that it can be piped.
    observer = RunProgress(Printer(sys.stderr))
    result = exec_in_cell(shared.invocation(arguments), options, observer)
    if arguments.json:
        shared.print_json(result)
    return result.exit_code
