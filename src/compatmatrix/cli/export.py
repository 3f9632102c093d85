"""`compatmatrix export`."""

import argparse
import re
import sys
from pathlib import Path

from compatmatrix.cli import export_github, shared
from compatmatrix.config.checks import missing_tests
from compatmatrix.config.load import Config
from compatmatrix.errors import CompatmatrixError, ExitCode, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.exports.export import Export, ExportedCell
from compatmatrix.files import relative_path, write_whole
from compatmatrix.locking.planning import make_plan
from compatmatrix.plan.cells import Cell
from compatmatrix.reports.text import Printer

_FORMATS = {
    name: (summary, f"\n  compatmatrix export {name} {rest}")
    for name, summary, rest in [
        ("github", "a job matrix for GitHub Actions' fromJSON", "--max-jobs 8"),
        ("tox", "a tox.ini with an environment for each cell", "-o tox.ini"),
        ("dockerfile", "an image of one cell, in a single file", "numpy1.26 -o Dockerfile"),
        ("requirements", "one cell's packages, for pip or uv", "numpy1.26 -o requirements.txt"),
        ("pylock", "the same with each file's address and hash", "numpy1.26 -o pylock.toml"),
    ]
}
EXAMPLES = "".join(example for _, example in _FORMATS.values())


class _ConflictError(CompatmatrixError):
    exit_code = ExitCode.FAILED


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for name, sub in shared.add_subcommands(parser, "format", _FORMATS).items():
        shared.add_selection(sub)
        shared.add_strategy(sub)
        if name == "github":
            export_github.add_arguments(sub)
        else:
            sub.add_argument("-o", "--output", type=Path, metavar="FILE", help="default: print it")


def execute(arguments: argparse.Namespace) -> ExitCode:
    if arguments.format == "github":
        return export_github.execute(arguments)
    config, err = shared.config(arguments), Printer(sys.stderr)
    output = _output(arguments, config)
    folder = output.parent if output else Path.cwd()
    subjects, warnings = _subjects(arguments, config, output)
    export = _export(arguments.format, subjects, folder, output is not None)
    files = {folder / name: content for name, content in export.beside.items()}
    files |= {output: export.text.encode()} if output else {}
    for path, content in files.items():
        write_whole(path, content)
    warnings = list(dict.fromkeys(warnings + export.warnings))
    for warning in warnings:
        err.warning(warning)
    if arguments.json:
        shared.print_json(
            {
                "format": 1,
                "cells": [exported.cell.id for exported in subjects],
                "text": export.text,
                "files": [relative_path(path) for path in files],
                "warnings": warnings,
            }
        )
    elif output:
        beside = {f"{relative_path(folder / name.split('/')[0])}/" for name in export.beside}
        err.line(f"Wrote {' and '.join([relative_path(output), *beside])}")
    else:
        sys.stdout.buffer.write(export.text.encode())
    return ExitCode.OK


def _output(arguments: argparse.Namespace, config: Config) -> Path | None:
    if arguments.output in (None, Path("-")):
        return None
    path: Path = arguments.output.resolve()
    if path.is_dir() or path == config.path:
        what = "a folder" if path.is_dir() else "the matrix file"
        raise UsageError(f"-o {arguments.output} is {what}; name the file to write")
    if arguments.format == "tox" and path.suffix in (".toml", ".cfg"):
        raise UsageError(f"tox would misread {path.name}; give it a name that ends in .ini")
    if arguments.format == "pylock" and not re.fullmatch(r"pylock(\.[^.]+)?\.toml", path.name):
        raise UsageError(f"installers refuse {path.name}; name it pylock.toml or pylock.NAME.toml")
    return path


def _subjects(
    arguments: argparse.Namespace, config: Config, output: Path | None
) -> tuple[list[ExportedCell], list[str]]:
    """Writes the locks that are missing, so that a later run has the same packages."""
    engine = Engine(config.root, [output] if output else [])
    plan = make_plan(
        config, engine.resolver, engine.locks, shared.selection(arguments), arguments.strategy
    )
    cells = plan.cells if arguments.format == "tox" else _only_one(arguments.format, plan.cells)
    for cell in cells if arguments.format in ("tox", "dockerfile") else ():
        for message in missing_tests(cell.tests, config.root):
            raise UsageError(f"{config.path}: matrix.{cell.matrix}.tests: {message}")
    locks = engine.locks
    every = [ExportedCell(config, engine, cell, locks.ensure(cell)) for cell in cells]
    plan.save()
    clashes = [f"{s.cell.id} has no packages: {s.lock.conflict}" for s in every if s.lock.conflict]
    if len(clashes) == len(every):
        raise _ConflictError("\n".join(clashes))
    subjects = [exported for exported in every if not exported.lock.conflict]
    return subjects, plan.warnings + [f"left out, since {clash}" for clash in clashes]


def _only_one(kind: str, cells: list[Cell]) -> list[Cell]:
    """Cells that share a lock have the same packages, but an image also has variables."""
    distinct = list({c.id if kind == "dockerfile" else c.lock_name: c for c in cells}.values())
    if len(distinct) > 1:
        ids = "".join(f"\n  {cell.id}" for cell in distinct[:20]) + "\n  ..." * (len(distinct) > 20)
        raise UsageError(f"`export {kind}` takes one cell; name one of these:{ids}")
    return distinct


def _export(kind: str, subjects: list[ExportedCell], folder: Path, to_file: bool) -> Export:
    from compatmatrix.exports import dockerfile, pip_files, tox_ini

    if kind == "tox":
        return tox_ini.tox_ini(subjects, folder, may_write_beside=to_file)
    if kind == "dockerfile":
        return dockerfile.dockerfile(subjects[0])
    return (pip_files.pylock if kind == "pylock" else pip_files.requirements)(subjects[0], folder)
