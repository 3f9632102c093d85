"""A cell's settings, worked out from the project's files when no runner supplies them."""

import importlib
import os
import sys
from typing import Any, Dict, List, Sequence

from ..shared.conditions import alias_table, normalise
from ..shared.discovery import find_matrix_file, registry_files


def settings_from_files(search_from: Sequence[str]) -> Dict[str, Any]:
    """Return the settings of the first matrix file that is found from one of these folders."""
    root = search_from[0]
    table: Dict[str, Any] = {}
    for start in search_from:
        path = find_matrix_file(start)
        if path:
            root = os.path.dirname(path)
            table = _matrix_table(path)
            break
    variables = _variables(table)
    return {
        "root": root,
        "axes": variables,
        "variables": variables,
        "aliases": _aliases(table.get("packages", {})),
        "bugs": _bugs(root, table),
        "audit": False,
    }


def _matrix_table(path: str) -> Dict[str, Any]:
    table = _read(path)
    if os.path.basename(path) == "pyproject.toml":
        table = table["tool"]["compatmatrix"]
    return table


def _bugs(root: str, table: Dict[str, Any]) -> List[Dict[str, Any]]:
    listed = _as_list(table["known-bugs"]) if "known-bugs" in table else None
    bugs = []
    for registry in registry_files(root, listed):
        for bug_id, entry in _read(registry).get("bugs", {}).items():
            when = _as_list(entry.get("when", []))
            tests = _as_list(entry.get("tests", []))
            bugs.append(dict(entry, id=bug_id, when=when, tests=tests))
    return bugs


def _variables(table: Dict[str, Any]) -> Dict[str, str]:
    """Return the value of each axis whose environment variable is set."""
    variables = {}
    for matrix in table.get("matrix", {}).values():
        for name, axis in matrix.get("axes", {}).items():
            if isinstance(axis, dict) and axis.get("env", "") in os.environ:
                variables[normalise(name)] = os.environ[axis["env"]]
    return variables


def _aliases(packages: Dict[str, Any]) -> Dict[str, List[str]]:
    aliases = {}
    for short, entry in packages.items():
        dists = _as_list(entry.get("dist", short))
        provides = _as_list(entry.get("provides", []))
        aliases.update(alias_table(short, dists, provides))
    return aliases


def _as_list(value: Any) -> List[str]:
    return [value] if isinstance(value, str) else list(value)


def _read(path: str) -> Dict[str, Any]:
    # pytest 7 and later depend on tomli wherever the standard library has no parser.
    parser = importlib.import_module("tomllib" if sys.version_info >= (3, 11) else "tomli")
    with open(path, encoding="utf-8-sig") as file:
        try:
            return dict(parser.loads(file.read()))
        except ValueError as error:
            raise ValueError("{}: {}".format(path, error)) from None
