"""`compatmatrix init`."""

import argparse
import os
from pathlib import Path
from typing import TYPE_CHECKING

from compatmatrix.cli import shared
from compatmatrix.errors import ExitCode, UsageError
from compatmatrix.files import relative_path, write_whole
from compatmatrix.reports.text import Printer, command
from compatmatrix.shared.discovery import find_matrix_file

if TYPE_CHECKING:
    from compatmatrix.scaffold.draft import Draft

EXAMPLES = """
  compatmatrix init                # from this project's pyproject.toml, setup.py or requirements
  compatmatrix init --from-tox     # a cell for each of tox's test environments
  compatmatrix init --template ml  # the TensorFlow, ONNX and TVM suites, to run and extend
"""
_NAME = "compatmatrix.toml"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    source = parser.add_mutually_exclusive_group()
    source.add_argument("--template", choices=["ml"], help="start from shipped suites")
    source.add_argument("--from-tox", action="store_true", help="start from tox's environments")
    parser.add_argument(
        "--config", metavar="PATH", help=f"the file to write, in the project's folder ({_NAME})"
    )
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def execute(arguments: argparse.Namespace) -> ExitCode:
    path = _target(arguments.config)
    draft = _draft(arguments, path.parent)
    files = {path.parent / name: content for name, content in draft.files.items()}
    files[path] = draft.matrix_file.encode()
    _refuse_existing([file for file in files if os.path.lexists(file)])
    for file, content in files.items():
        write_whole(file, content)

    out, shown = shared.printer(arguments), relative_path(path)
    beside = sorted({name.split("/")[0] + "/" * ("/" in name) for name in draft.files})
    out.line("Wrote ", (", ".join([shown, *beside]), "bold"))
    for note in draft.notes:
        out.block(note, 2)
    _section(out, "Not carried over:", draft.not_carried)
    _section(out, "First:", draft.to_do)
    next_step = command(shown, "run")
    out.line("\nNext: ", (next_step, "bold"))
    if arguments.json:
        shared.print_json(
            {
                "format": 1,
                "files": [relative_path(file) for file in files],
                "notes": draft.notes + draft.to_do,
                "not_carried": draft.not_carried,
                "next": next_step,
            }
        )
    return ExitCode.OK


def _target(given: str | None) -> Path:
    path = Path(given or _NAME)
    path = path / _NAME if path.is_dir() else path
    path = path.parent.resolve() / path.name
    if path.name == "pyproject.toml":
        raise UsageError(f"`init` does not edit pyproject.toml; let it write {_NAME}")
    _refuse_existing([path] if os.path.lexists(path) else [])
    # A new file must not hide the one that this very folder already uses.
    found = None if given else find_matrix_file(str(path.parent))
    if found and Path(found).is_relative_to(path.parent):
        raise UsageError(f"this project has its matrix in {relative_path(found)}; edit that")
    return path


def _refuse_existing(paths: list[Path]) -> None:
    if paths:
        raise UsageError(
            f"`init` never overwrites, and found {', '.join(map(relative_path, paths))}; "
            "move what is in the way, or name another place with --config"
        )


def _draft(arguments: argparse.Namespace, root: Path) -> "Draft":
    if arguments.template:
        from compatmatrix.scaffold.ml_template import draft_ml

        return draft_ml()
    if not root.is_dir():
        raise UsageError(f"{root} is not a folder; the matrix file goes in the project's own")
    if arguments.from_tox:
        from compatmatrix.scaffold.from_tox import draft_from_tox

        return draft_from_tox(root)
    from compatmatrix.scaffold.plain import draft_for_project

    return draft_for_project(root)


def _section(out: Printer, title: str, entries: list[str]) -> None:
    if entries:
        out.line("\n", (title, "yellow"))
    for first, _, rest in (entry.partition("\n") for entry in entries):
        out.block(first, 2)
        if rest:
            out.block(rest, 6)
