"""Where the matrix file and its registry are, for the command line and for plain pytest."""

import os
import re
from typing import List, Optional, Sequence

DEFAULT_REGISTRY = "known-bugs.toml"
CHECK_FOLDER = os.path.join(".compatmatrix", "check")
"""Where `check` writes its matrix, unless it is told to save it."""
_TOOL_TABLE = re.compile(r"^\s*\[+\s*tool\s*\.\s*compatmatrix\b", re.MULTILINE | re.ASCII)


def find_matrix_file(start: str) -> Optional[str]:
    folder = os.path.abspath(start)
    while True:
        for parts in (["compatmatrix.toml"], ["matrix", "compatmatrix.toml"]):
            path = os.path.join(folder, *parts)
            if os.path.isfile(path):
                return path
        path = os.path.join(folder, "pyproject.toml")
        if os.path.isfile(path):
            with open(path, "rb") as file:
                text = file.read().decode("utf-8-sig", "replace")
            if _TOOL_TABLE.search(text):
                return path
        if os.path.dirname(folder) == folder:
            return None
        folder = os.path.dirname(folder)


def find_matrix_file_or_check(start: str) -> Optional[str]:
    """With no matrix file of the user's, commands work on the last check of this folder."""
    of_check = os.path.join(os.path.abspath(start), CHECK_FOLDER, "compatmatrix.toml")
    return find_matrix_file(start) or (of_check if os.path.isfile(of_check) else None)


def registry_files(root: str, listed: Optional[Sequence[str]]) -> List[str]:
    if listed is None:
        default = os.path.join(root, DEFAULT_REGISTRY)
        return [default] if os.path.isfile(default) else []
    return [os.path.join(root, name) for name in listed]
