"""`compatmatrix init`."""

import argparse

from compatmatrix.cli import shared
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.init import MATRIX_FILE, Initialised, Origin, init
from compatmatrix.reports.text import Printer

EXAMPLES = """
  compatmatrix init                # from this project's pyproject.toml, setup.py or requirements
  compatmatrix init --from-tox     # a cell for each of tox's test environments
  compatmatrix init --template ml  # the TensorFlow, ONNX and TVM suites, to run and extend
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--template", choices=["ml"], help="start from shipped suites")
    source.add_argument("--from-tox", action="store_true", help="start from tox's environments")
    shared.add_common(parser, f"the file to write, in the project's folder ({MATRIX_FILE})")


def execute(arguments: argparse.Namespace) -> ExitCode:
    origin: Origin = arguments.template or "project"
    result = init(shared.invocation(arguments), "tox" if arguments.from_tox else origin)
    _print(shared.printer(arguments), result)
    if arguments.json:
        shared.print_json(result)
    return ExitCode.OK


def _print(out: Printer, result: Initialised) -> None:
    *others, matrix_file = result.files
    written = [matrix_file, *shared.names_beside(matrix_file, others)]
    out.line("Wrote ", (", ".join(written), "bold"))
    for note in result.notes:
        if note not in result.to_do:
            out.block(note, 2)
    _section(out, "Not carried over:", result.not_carried)
    _section(out, "First:", result.to_do)
    out.line("\nNext: ", (result.next, "bold"))


def _section(out: Printer, title: str, entries: list[str]) -> None:
    if entries:
        out.line("\n", (title, "yellow"))
    for first, _, rest in (entry.partition("\n") for entry in entries):
        out.block(first, 2)
        if rest:
            out.block(rest, 6)
