"""What `init` is about to write, and a matrix as commented TOML."""

from collections.abc import Mapping
from typing import Any

import msgspec
import tomlkit

MATRIX_NAME = "tests"
_WIDTH = 100
_HEADING = (
    "# Each combination of the axes' values is a cell: an environment in which the tests run.",
    "# `compatmatrix list` shows the cells, and `compatmatrix run` tests them.",
)


class Draft(msgspec.Struct):
    matrix_file: str
    files: dict[str, bytes] = {}
    """Further files, by their paths from the matrix file's folder."""
    notes: list[str] = []
    """What was found and chosen."""
    not_carried: list[str] = []
    to_do: list[str] = []
    """What the user must do before the first run."""


def matrix_text(
    matrix: Mapping[str, Any], comments: Mapping[str, str], ending: str = "", suggested: str = ""
) -> str:
    """Return a file of one matrix, without the empty keys, and with each comment above its key.

    `suggested` is a line of the matrix that is written as a comment.
    """
    return "\n".join([*_HEADING, *_matrix_lines(MATRIX_NAME, matrix, comments, suggested), ending])


def matrices_text(
    matrices: Mapping[str, Mapping[str, Any]], default: list[str], ending: str
) -> str:
    """Return a file of several matrices, of which a plain `run` takes those in `default`."""
    lines = list(_HEADING)
    if default != list(matrices):
        lines += ["", _entry("default", default)]
    for name, matrix in matrices.items():
        lines += _matrix_lines(name, matrix, comments={})
    return "\n".join([*lines, ending])


def _matrix_lines(
    name: str, matrix: Mapping[str, Any], comments: Mapping[str, str], suggested: str = ""
) -> list[str]:
    def entries(table: Mapping[str, Any]) -> list[str]:
        lines = []
        for key, value in table.items():
            if value and key not in ("axes", "cells", "rules"):
                lines += [f"# {line}" for line in comments.get(key, "").splitlines()]
                lines.append(_entry(key, value))
        return lines

    lines = ["", f"[matrix.{name}]", *entries(matrix)]
    if suggested:
        lines.append(f"# {suggested}")
    if name == MATRIX_NAME:
        lines.append('# as-of = "2025-06-01"  # ignore what was uploaded after this day')
    if matrix.get("axes"):
        lines += ["", f"[matrix.{name}.axes]", *entries(matrix["axes"])]
    for key in ("rules", "cells"):
        for table in matrix.get(key, ()):
            lines += ["", f"[[matrix.{name}.{key}]]", *entries(table)]
    return lines


def list_as_comment(title: str, entries: list[str]) -> str:
    """Return a comment for the end of a matrix file, or "" if there are no entries."""
    if not entries:
        return ""
    lines = "\n".join([title, *entries]).splitlines()
    return "\n" + "".join(f"# {line}\n" for line in lines)


def _entry(key: str, value: object) -> str:
    if isinstance(value, dict):
        item: Any = tomlkit.inline_table()
        item.update(value)
    else:
        item = tomlkit.item(value)
    if isinstance(value, list) and len(f"{key} = {item.as_string()}") > _WIDTH:
        item.multiline(True)
    return f"{tomlkit.key(key).as_string()} = {item.as_string()}"
