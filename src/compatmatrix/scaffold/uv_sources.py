"""The packages that a project takes from somewhere else than the index, through uv's tables."""

from pathlib import Path
from typing import Any

from compatmatrix.config.toml_file import table_at
from compatmatrix.files import relative_path
from compatmatrix.scaffold.layout import read_pyproject
from compatmatrix.testing._conditions import normalise


def own_sources(root: Path) -> dict[str, str | None]:
    """Return each such package's path from `root`. One from git or an address has None."""
    workspace = _workspace_of(root)
    members = workspace_members(workspace)
    found: dict[str, Path | None] = {}
    for folder in (workspace, root):
        for name, given in table_at(read_pyproject(folder), "tool", "uv", "sources").items():
            source = given if isinstance(given, dict) else {}
            if source.get("workspace"):
                found[normalise(name)] = members.get(normalise(name))
            elif "index" not in source:
                found[normalise(name)] = folder / source["path"] if "path" in source else None
    return {name: as_requirement(path, root) if path else None for name, path in found.items()}


def workspace_members(root: Path) -> dict[str, Path]:
    """Return the folder of each project in the workspace whose root this is, by its name."""
    table = _workspace_table(root)
    excluded = {path for pattern in table.get("exclude", ()) for path in root.glob(pattern)}
    patterns = [pattern for pattern in table.get("members", ()) if pattern.strip("./")]
    folders = [root, *(path for pattern in patterns for path in sorted(root.glob(pattern)))]
    members = {}
    for folder in folders:
        name = table_at(read_pyproject(folder), "project").get("name")
        if name and folder not in excluded:
            members[normalise(name)] = folder
    return members


def as_requirement(path: Path, root: Path) -> str:
    """Return a path as `deps` takes it."""
    relative = Path(relative_path(path, root)).as_posix()
    return relative if relative.startswith(".") else f"./{relative}"


def _workspace_of(root: Path) -> Path:
    for folder in root.parents:
        if (folder / "pyproject.toml").is_file():
            return folder if root in workspace_members(folder).values() else root
    return root


def _workspace_table(root: Path) -> dict[str, Any]:
    return table_at(read_pyproject(root), "tool", "uv", "workspace")
