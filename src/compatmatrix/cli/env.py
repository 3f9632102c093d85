"""`compatmatrix env`."""

import argparse
import shlex
from pathlib import Path

from compatmatrix.cli import shared
from compatmatrix.errors import ExitCode
from compatmatrix.files import relative_path
from compatmatrix.jobs.env import EnvOptions, make_env
from compatmatrix.words import counted

EXAMPLES = """
  compatmatrix env numpy2.1               # in .venv, where editors look
  compatmatrix env numpy1.26 --path .venv-oldest
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_required_cell(parser)
    parser.add_argument(
        "--path",
        type=Path,
        metavar="FOLDER",
        help="where to make it (default: .venv, beside the matrix file)",
    )
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    out = shared.printer(arguments)
    options = EnvOptions(cell=arguments.cell, path=arguments.path)
    made = make_env(shared.invocation(arguments), options, lambda text: out.line((text, "dim")))
    for warning in made.warnings:
        out.warning(warning)
    contents = counted(len(made.packages), "package")
    if made.editable:
        contents += f", and {', '.join(made.editable)} as editable"
    out.line((relative_path(made.path), "bold"), f" has {contents}")
    out.line("  its Python: ", (relative_path(made.python), "cyan"))
    if made.variables:
        settings = [f"{name}={shlex.quote(value)}" for name, value in made.variables.items()]
        out.line("  set the cell's variables yourself: ", (" ".join(settings), "cyan"))
    if arguments.json:
        shared.print_json(made)
    return ExitCode.OK
