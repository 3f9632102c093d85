"""The shipped default matrices, with their suites and known bugs, as a project of the user's."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomlkit

from compatmatrix.config.load import Config, load_config
from compatmatrix.config.models import Bug
from compatmatrix.config.producers import producers_of
from compatmatrix.files import read_text
from compatmatrix.locking.lock_folder import LOCKS_FOLDER
from compatmatrix.plan.axes import label_of
from compatmatrix.scaffold.draft import Draft
from compatmatrix.shared.conditions import holds
from compatmatrix.shared.discovery import DEFAULT_REGISTRY
from compatmatrix.shipped_files import shipped_folder


def draft_ml() -> Draft:
    shipped = shipped_folder()
    config = load_config(shipped / "compatmatrix.toml")
    names = _default_matrices(config)
    suites = tuple(test for name in names for test in config.matrices[name].tests)
    paths = [shipped / "pytest.ini", *shipped.glob("suites/*.py")]
    for suite in suites:
        paths += _files_of(shipped / suite)
    for name in names:
        paths += shipped.glob(f"{LOCKS_FOLDER}/{name}/*/*")
    files = {path.relative_to(shipped).as_posix(): path.read_bytes() for path in sorted(paths)}
    files[DEFAULT_REGISTRY] = _registry(config, suites).encode()
    matrix_file = _keep_tables(
        read_text(config.path), lambda path: path[0] != "matrix" or path[1] in names
    )
    # The copy has one registry file, in the default place.
    matrix_file = re.sub(r"(?m)^known-bugs = \[[^\]]*\]\n", "", matrix_file)
    note = "The first run downloads TensorFlow, ONNX and TVM for each cell: several gigabytes."
    return Draft(matrix_file, files, [note])


def _default_matrices(config: Config) -> list[str]:
    """Return the matrices of a plain `run`, with their producers."""
    producers = [other for name in config.default for other in producers_of(name, config.matrices)]
    return [*config.default, *producers]


def _files_of(suite: Path) -> list[Path]:
    if suite.is_dir():
        return list(suite.rglob("*.py"))
    return [suite, *suite.parent.glob("conftest.py")]


def _registry(config: Config, suites: tuple[str, ...]) -> str:
    """Return the shipped known bugs that concern these suites."""
    stacks = []
    for matrix in _default_matrices(config):
        for cell in config.matrices[matrix].cells:
            stacks.append({name: label_of(value) for name, value in cell.rest.items()})

    def is_in_suites(pattern: str) -> bool:
        return not pattern.startswith("suites/") or pattern.startswith(suites)

    def concerns_them(bug: Bug) -> bool:
        if bug.tests:
            return any(map(is_in_suites, bug.tests))
        return any(holds(bug.when, stack) for stack in stacks)

    parts = [
        _keep_tables(read_text(config.root / name), lambda key: concerns_them(config.bugs[key[1]]))
        for name in config.registries
    ]
    document: Any = tomlkit.parse("\n".join(filter(None, parts)))
    for bug in document["bugs"].values():
        for pattern in list(bug.get("tests", ())):
            if not is_in_suites(pattern):
                bug["tests"].remove(pattern)
    return tomlkit.dumps(document)


def _keep_tables(text: str, wanted: Callable[[list[str]], bool]) -> str:
    """Return TOML text with only the tables whose dotted names are wanted.

    It works by lines, because a parser gives the comment above a table to the table before it.
    """
    kept = []
    pieces = re.split(r"(?m)((?:^#.*\n|^\n)*^\[+([\w.-]+)\]+.*\n)", text)
    for heading, name, body in zip(pieces[1::3], pieces[2::3], pieces[3::3], strict=True):
        if wanted(name.split(".")):
            kept += [heading, body]
    return "".join([pieces[0], *kept]).lstrip("\n")
