"""The `export` job: cells in the terms of tox, Docker or pip."""

import re
from pathlib import Path
from typing import Literal

import msgspec

from compatmatrix.config.checks import missing_tests
from compatmatrix.config.load import Config
from compatmatrix.config.models import Strategy
from compatmatrix.errors import CompatmatrixError, ExitCode, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.exports import dockerfile, pip_files, tox_ini
from compatmatrix.exports.export import Export, ExportedCell
from compatmatrix.files import relative_path, write_whole
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.locking.planning import Plan, make_plan
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.selection import Selection
from compatmatrix.words import abbreviate, counted

ExportFormat = Literal["tox", "dockerfile", "requirements", "pylock"]


class ExportOptions(msgspec.Struct, frozen=True, kw_only=True):
    format: ExportFormat
    selection: Selection = Selection()
    strategy: Strategy | None = None
    output: Path | None = None


class Exported(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    cells: list[str]
    text: str
    files: list[str]
    """What was written. The output file comes last, after the files that it needs."""
    warnings: list[str]


class _ConflictError(CompatmatrixError):
    exit_code = ExitCode.FAILED


def export(invocation: Invocation, options: ExportOptions) -> Exported:
    config = invocation.config()
    output = _checked_output(config, options)
    folder = output.parent if output else Path.cwd()
    with invocation.engine(outputs=[output] if output else []) as engine:
        cells, warnings = _locked_cells(config, engine, options)
        result = _translate(options.format, cells, folder, to_file=output is not None)
    files = {folder / name: content for name, content in result.beside.items()}
    if output:
        files[output] = result.text.encode()
    for path, content in files.items():
        write_whole(path, content)
    return Exported(
        cells=[exported.cell.id for exported in cells],
        text=result.text,
        files=[relative_path(path) for path in files],
        warnings=list(dict.fromkeys(warnings + result.warnings)),
    )


def _checked_output(config: Config, options: ExportOptions) -> Path | None:
    if options.output is None:
        return None
    path = options.output.resolve()
    if path.is_dir() or path == config.path:
        what = "a folder" if path.is_dir() else "the matrix file"
        raise UsageError(f"-o {options.output} is {what}; name the file to write")
    if options.format == "tox" and path.suffix in (".toml", ".cfg"):
        raise UsageError(f"tox would misread {path.name}; give it a name that ends in .ini")
    if options.format == "pylock" and not re.fullmatch(r"pylock(\.[^.]+)?\.toml", path.name):
        raise UsageError(f"installers refuse {path.name}; name it pylock.toml or pylock.NAME.toml")
    return path


def _locked_cells(
    config: Config, engine: Engine, options: ExportOptions
) -> tuple[list[ExportedCell], list[str]]:
    """Return the cells that resolve, and warnings.

    Missing locks are written, so that a later run has the same packages as the export.
    """
    plan = make_plan(config, engine.resolver, engine.locks, options.selection, options.strategy)
    cells = plan.selected
    warnings = list(plan.warnings)
    runs_tests = options.format in ("tox", "dockerfile")
    if runs_tests:
        cells = _without_pairs(options.format, plan, warnings)
    if options.format != "tox":
        cells = _only_one(options.format, cells)
    if runs_tests:
        _check_tests_exist(config, cells)
    resolved = []
    conflicts = []
    for cell in cells:
        lock = engine.locks.ensure(cell)
        if lock.conflict:
            conflicts.append(f"{cell.id} has no packages: {lock.conflict}")
        else:
            resolved.append(ExportedCell(config, engine, cell, lock))
    plan.save()
    if not resolved:
        raise _ConflictError("\n".join(conflicts))
    return resolved, warnings + [f"left out, since {conflict}" for conflict in conflicts]


def _without_pairs(kind: ExportFormat, plan: Plan, warnings: list[str]) -> list[Cell]:
    """Return the selected cells that can run alone. Nothing would give a pair its artifacts."""
    cells = [cell for cell in plan.selected if cell.producer is None]
    pairs = [cell for cell in plan.selected if cell.producer]
    if not pairs:
        return cells
    reason = "only `compatmatrix run` passes on a producer's artifacts"
    if not cells:
        raise UsageError(
            f"`export {kind}` cannot hold a pair such as {pairs[0].id}, since {reason}; export "
            f"its producer, {pairs[0].first_producer.id}, or its packages with "
            "`export requirements`"
        )
    matrices = ", ".join(dict.fromkeys(pair.matrix for pair in pairs))
    warnings.append(f"left out {counted(len(pairs), 'pair')} of {matrices}, since {reason}")
    return cells


def _check_tests_exist(config: Config, cells: list[Cell]) -> None:
    for cell in cells:
        for message in missing_tests(cell.tests, config.root):
            raise UsageError(f"{config.path}: matrix.{cell.matrix}.tests: {message}")


def _only_one(kind: ExportFormat, cells: list[Cell]) -> list[Cell]:
    """Refuse several cells. Those that share a lock count as one, except in an image."""
    if kind != "dockerfile":
        cells = list({cell.lock_name: cell for cell in cells}.values())
    if len(cells) > 1:
        listing = abbreviate([cell.id for cell in cells], limit=20, separator="\n  ")
        raise UsageError(f"`export {kind}` takes one cell; name one of these:\n  {listing}")
    return cells


def _translate(
    kind: ExportFormat, cells: list[ExportedCell], folder: Path, to_file: bool
) -> Export:
    if kind == "tox":
        return tox_ini.tox_ini(cells, folder, may_write_beside=to_file)
    if kind == "dockerfile":
        return dockerfile.dockerfile(cells[0])
    if kind == "pylock":
        return pip_files.pylock(cells[0], folder)
    return pip_files.requirements(cells[0], folder)
