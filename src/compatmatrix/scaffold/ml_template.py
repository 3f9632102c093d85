"""The shipped `conversion` matrix, with its suites and known bugs, as a project of the user's."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tomlkit

from compatmatrix.config.load import Config, load_config
from compatmatrix.config.models import Bug
from compatmatrix.files import read_text
from compatmatrix.locking.lock_folder import LOCKS_FOLDER
from compatmatrix.plan.axes import label_of
from compatmatrix.scaffold.draft import Draft
from compatmatrix.shared.conditions import holds
from compatmatrix.shared.discovery import DEFAULT_REGISTRY
from compatmatrix.shipped_files import shipped_folder

_MATRIX = "conversion"


def draft_ml() -> Draft:
    shipped = shipped_folder()
    config = load_config(shipped / "compatmatrix.toml")
    suites = config.matrices[_MATRIX].tests
    paths = [shipped / "pytest.ini", *shipped.glob("suites/*.py")]
    paths += [path for suite in suites for path in (shipped / suite).rglob("*.py")]
    paths += shipped.glob(f"{LOCKS_FOLDER}/{_MATRIX}/*/*")
    files = {path.relative_to(shipped).as_posix(): path.read_bytes() for path in sorted(paths)}
    files[DEFAULT_REGISTRY] = _registry(shipped / DEFAULT_REGISTRY, config, suites).encode()
    matrix_file = _keep_tables(
        read_text(config.path), lambda path: path[0] != "matrix" or path[1] == _MATRIX
    )
    matrix_file = re.sub(r"(?ms)^(default|known-bugs) = \[.*?\]\n+", "", matrix_file)
    note = "The first run downloads TensorFlow, ONNX and TVM for each cell: several gigabytes."
    return Draft(matrix_file, files, [note])


def _registry(path: Path, config: Config, suites: tuple[str, ...]) -> str:
    """Return the shipped known bugs that concern these suites."""
    stacks = []
    for cell in config.matrices[_MATRIX].cells:
        stacks.append({name: label_of(value) for name, value in cell.rest.items()})

    def is_in_suites(pattern: str) -> bool:
        return not pattern.startswith("suites/") or pattern.startswith(suites)

    def concerns_them(bug: Bug) -> bool:
        if bug.tests:
            return any(map(is_in_suites, bug.tests))
        return any(holds(bug.when, stack) for stack in stacks)

    text = _keep_tables(read_text(path), lambda names: concerns_them(config.bugs[names[1]]))
    document: Any = tomlkit.parse(text)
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
