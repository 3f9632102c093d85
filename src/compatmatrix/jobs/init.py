"""The `init` job: write a working matrix file for a project."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Literal

import msgspec

from compatmatrix.errors import UsageError
from compatmatrix.files import relative_path, write_whole
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.reports.text import command
from compatmatrix.shared.discovery import find_matrix_file

if TYPE_CHECKING:
    from compatmatrix.scaffold.draft import Draft

MATRIX_FILE = "compatmatrix.toml"

Origin = Literal["project", "tox", "ml"]
"""What the matrix file is made from: the project's metadata, its tox file, or the ML template."""


class Initialised(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    files: list[str]
    """What was written. The matrix file comes last."""
    notes: list[str]
    """What was found and chosen, followed by `to_do`."""
    to_do: list[str]
    """What the user must do before the first run."""
    not_carried: list[str]
    next: str
    """The command to run next."""


def init(invocation: Invocation, origin: Origin) -> Initialised:
    """Write the matrix file at the invocation's path, or in the working folder."""
    path = _target(invocation.config_path)
    draft = _draft(origin, path.parent)
    files = {path.parent / name: content for name, content in draft.files.items()}
    files[path] = draft.matrix_file.encode()
    _refuse_existing(list(files))
    for file, content in files.items():
        write_whole(file, content)
    return Initialised(
        files=[relative_path(file) for file in files],
        notes=draft.notes + draft.to_do,
        to_do=draft.to_do,
        not_carried=draft.not_carried,
        next=command(relative_path(path), "run"),
    )


def _target(given: str | None) -> Path:
    path = Path(given or MATRIX_FILE)
    if path.is_dir():
        path /= MATRIX_FILE
    path = path.parent.resolve() / path.name
    if path.name == "pyproject.toml":
        raise UsageError(f"`init` does not edit pyproject.toml; let it write {MATRIX_FILE}")
    _refuse_existing([path])
    # A new file must not hide the one that this very folder already uses.
    found = None if given else find_matrix_file(str(path.parent))
    if found and Path(found).is_relative_to(path.parent):
        raise UsageError(f"this project has its matrix in {relative_path(found)}; edit that")
    return path


def _refuse_existing(paths: list[Path]) -> None:
    if existing := [relative_path(path) for path in paths if os.path.lexists(path)]:
        raise UsageError(
            f"`init` never overwrites, and found {', '.join(existing)}; "
            "move what is in the way, or name another place with --config"
        )


def _draft(origin: Origin, root: Path) -> "Draft":
    if origin == "ml":
        from compatmatrix.scaffold.ml_template import draft_ml

        return draft_ml()
    if not root.is_dir():
        raise UsageError(f"{root} is not a folder; the matrix file goes in the project's own")
    if origin == "tox":
        from compatmatrix.scaffold.from_tox import draft_from_tox

        return draft_from_tox(root)
    from compatmatrix.scaffold.plain import draft_for_project

    return draft_for_project(root)
