"""The files by which uv knows a project: its workspace, and the file with its settings."""

import os
from pathlib import Path
from typing import Any

from compatmatrix.config.toml_file import parse_toml, table_at
from compatmatrix.shared.conditions import normalise


def pyproject_in(folder: Path) -> dict[str, Any]:
    """Return the table of a folder's pyproject.toml, which is empty where there is no such file."""
    path = folder / "pyproject.toml"
    return parse_toml(path) if path.is_file() else {}


def workspace_root(folder: Path) -> Path:
    """Return the root of the workspace that has the project in `folder`, or else `folder`."""
    if _is_workspace(pyproject_in(folder)):
        return folder
    for parent in folder.parents:
        pyproject = pyproject_in(parent)
        if _is_workspace(pyproject):
            return parent if folder in _member_folders(parent, pyproject) else folder
        if "project" in pyproject:
            break
    return folder


def workspace_members(root: Path) -> dict[str, Path]:
    """Return the folders of a workspace's projects by name. A lone project is the only member."""
    members = {}
    for folder in [root, *sorted(_member_folders(root, pyproject_in(root)))]:
        name = table_at(pyproject_in(folder), "project").get("name")
        if isinstance(name, str):
            members[normalise(name)] = folder
    return members


def nearest_project(folder: Path) -> Path:
    """Return the first folder from here upward that has a pyproject.toml, or else `folder`."""
    upward = (folder, *folder.parents)
    return next((place for place in upward if (place / "pyproject.toml").is_file()), folder)


def settings_file(folder: Path) -> Path | None:
    """Return the project's own file of settings that uv reads when it is started in `folder`."""
    project = nearest_project(folder)
    pyproject = pyproject_in(project)
    start = folder
    if "project" in pyproject or _is_workspace(pyproject):
        start = workspace_root(project)
    for place in (start, *start.parents):
        if (place / "uv.toml").is_file():
            return place / "uv.toml"
        if "uv" in table_at(pyproject_in(place), "tool"):
            return place / "pyproject.toml"
    return None


def settings_in(path: Path) -> dict[str, Any]:
    """Return the settings of a uv.toml, or the [tool.uv] table of a pyproject.toml."""
    table = parse_toml(path)
    return table_at(table, "tool", "uv") if path.name == "pyproject.toml" else table


def strings_in(value: object) -> list[str]:
    """Return the strings of a TOML list. Anything else there is for uv to complain about."""
    if not isinstance(value, list):
        return []
    return [item for item in value if isinstance(item, str)]


def as_address(place: str, base: Path) -> str:
    """Return an address as it is, and a path from `base` as an address that has no spaces."""
    if "://" not in place:
        place = Path(os.path.normpath(base / os.path.expanduser(place))).as_uri()
    return place.replace(" ", "%20")


def _is_workspace(pyproject: dict[str, Any]) -> bool:
    return "workspace" in table_at(pyproject, "tool", "uv")


def _member_folders(root: Path, pyproject: dict[str, Any]) -> set[Path]:
    import glob

    def matching(key: str) -> set[Path]:
        patterns = strings_in(table_at(pyproject, "tool", "uv", "workspace").get(key))
        folders = set()
        for pattern in patterns:
            for name in glob.glob(pattern, root_dir=root, recursive=True):
                folders.add(Path(os.path.normpath(root / name)))
        return folders

    return matching("members") - matching("exclude")
