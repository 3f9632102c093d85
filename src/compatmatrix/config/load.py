"""Finds the matrix file and turns it, with its registry and requirements files, into one value."""

import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from compatmatrix.config import requirements, shapes
from compatmatrix.config.checks import aliases_of, check_file, missing_tests
from compatmatrix.config.groups import read_group
from compatmatrix.config.models import AxisTable, Bug, Build, Changes, Matrix, MatrixFile, Package
from compatmatrix.config.registry import read_registry
from compatmatrix.config.requirements import Deps, Local
from compatmatrix.config.toml_file import read_toml
from compatmatrix.errors import UsageError
from compatmatrix.shared.conditions import normalise
from compatmatrix.shared.discovery import find_matrix_file_or_check, registry_files


class Config(msgspec.Struct, frozen=True):
    """Everything that planning needs. Package and axis names are normalised."""

    path: Path
    matrices: dict[str, Matrix]
    default: tuple[str, ...]
    packages: dict[str, Package]
    aliases: dict[str, list[str]]
    bugs: dict[str, Bug]
    deps: dict[tuple[str, ...], Deps]
    """Each `deps` list of the file, with its files read."""
    locals: dict[str, Local | None]
    """Each `project` and build requirement of the file, with its path if it has one."""
    groups: dict[tuple[str | None, str], Deps] = {}
    """Each dependency group that the file names, by the matrix's `project` and the group's name."""
    registries: tuple[str, ...] = ()
    """The files that `bugs` comes from, relative to the matrix file or absolute."""

    @property
    def root(self) -> Path:
        return self.path.parent


def find_config(given: str | None) -> Path:
    """Return the matrix file: the one given, or the nearest from the given or current folder."""
    if given and not os.path.isdir(given):
        found: str | None = given
    else:
        found = find_matrix_file_or_check(given or ".")
    if found is None:
        raise UsageError(
            "no compatmatrix.toml in this folder or above it; "
            "write one with `compatmatrix init`, or name one with --config"
        )
    path = Path(found).absolute()
    return path.parent.resolve() / path.name


def load_config(path: Path) -> Config:
    """Read and check a matrix file. Raise one UsageError that lists all of its mistakes."""
    problems = shapes.Problems()
    table = read_toml(path, problems)
    problems.raise_any()
    if path.name == "pyproject.toml":
        problems.prefix = "tool.compatmatrix."
        tools = table.get("tool")
        table = tools.get("compatmatrix", {}) if isinstance(tools, dict) else {}
    file = shapes.read(MatrixFile, table, problems)
    check_file(file, table, path.parent, problems)
    if problems.lines:
        # Alone, a missing test folder stops only `run`: cells can be listed and locked without it.
        for name, matrix in file.matrix.items():
            for message in missing_tests(matrix.tests, path.parent):
                problems.add(f"matrix.{name}.tests", message)
    registries = registry_files(str(path.parent), file.known_bugs)
    bugs = read_registry(map(Path, registries), problems)
    problems.raise_any()
    return assemble(path, file, bugs)


def assemble(path: Path, file: MatrixFile, bugs: dict[str, Bug]) -> Config:
    """Return the config of a valid matrix file, with the files that it names read."""
    root = path.parent
    matrices = {name: _normalised(matrix) for name, matrix in file.matrix.items()}
    deps: dict[tuple[str, ...], Deps] = {}
    local: dict[str, Local | None] = {}
    groups: dict[tuple[str | None, str], Deps] = {}
    for matrix in matrices.values():
        holders: list[Matrix | Changes] = [matrix, *matrix.rules, *matrix.cells]
        for holder in holders:
            if holder.deps not in deps:
                deps[holder.deps] = requirements.read_deps(holder.deps, root)
        if matrix.project is not None:
            local[matrix.project] = requirements.project(matrix.project, root)
        for group in {group for holder in holders for group in holder.groups}:
            lines = read_group(group, requirements.project_folder(matrix.project, root))
            groups[matrix.project, group] = requirements.read_deps(lines, root)
        for value in _written_values(matrix):
            if isinstance(value, Build):
                local[value.requirement] = requirements.local(value.requirement, root)
    registries = registry_files(str(root), file.known_bugs)
    root_prefix = os.path.join(root, "")
    return Config(
        path=path,
        matrices=matrices,
        default=file.default or tuple(matrices),
        packages={normalise(name): package for name, package in file.packages.items()},
        aliases=aliases_of(file),
        bugs=bugs,
        deps=deps,
        locals=local,
        groups=groups,
        registries=tuple(name.removeprefix(root_prefix) for name in registries),
    )


def _written_values(matrix: Matrix) -> Iterator[str | Build]:
    """Yield the values that a matrix spells out in its axes and its explicit cells."""
    for axis in matrix.axes.values():
        if not isinstance(axis, AxisTable):
            yield from axis
    for cell in matrix.cells:
        yield from cell.rest.values()


def _normalised(matrix: Matrix) -> Matrix:
    cells = []
    for cell in matrix.cells:
        rest = {normalise(name): value for name, value in cell.rest.items()}
        cells.append(msgspec.structs.replace(cell, rest=rest))
    axes = {normalise(name): axis for name, axis in matrix.axes.items()}
    return msgspec.structs.replace(matrix, axes=axes, cells=tuple(cells))
