"""A cell's settings, worked out from the project's files when no runner supplies them."""

import importlib
import os
import sys
from typing import Any, Dict, List, Sequence

from ..shared.conditions import alias_table, normalise
from ..shared.discovery import find_matrix_file, registry_files


def settings_from_files(search_from: Sequence[str]) -> Dict[str, Any]:
    path = next(filter(None, map(find_matrix_file, search_from)), None)
    root = os.path.dirname(path) if path else search_from[0]
    table = _read(path) if path else {}
    if path and os.path.basename(path) == "pyproject.toml":
        table = table["tool"]["compatmatrix"]
    listed = _as_list(table["known-bugs"]) if "known-bugs" in table else None
    bugs = [
        dict(
            entry,
            id=bug_id,
            when=_as_list(entry.get("when", [])),
            tests=_as_list(entry.get("tests", [])),
        )
        for registry in registry_files(root, listed)
        for bug_id, entry in _read(registry).get("bugs", {}).items()
    ]
    variables = {
        normalise(name): os.environ[axis["env"]]
        for matrix in table.get("matrix", {}).values()
        for name, axis in matrix.get("axes", {}).items()
        if isinstance(axis, dict) and axis.get("env", "") in os.environ
    }
    aliases = _aliases(table.get("packages", {}))
    return {
        "root": root,
        "axes": variables,
        "variables": variables,
        "aliases": aliases,
        "bugs": bugs,
        "audit": False,
    }


def _aliases(packages: Dict[str, Any]) -> Dict[str, List[str]]:
    aliases = {}
    for short, entry in packages.items():
        dists, provides = _as_list(entry.get("dist", short)), _as_list(entry.get("provides", []))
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
