"""A project's [tool.uv.sources]: the packages that come from a folder, an address or one index."""

import os
from pathlib import Path
from typing import Any

import msgspec

from compatmatrix.config import uv_project
from compatmatrix.config.toml_file import table_at
from compatmatrix.errors import UsageError
from compatmatrix.shared.conditions import normalise


class Source(msgspec.Struct, frozen=True):
    """One entry of the table, with the keys that uv gives it."""

    path: str = ""
    workspace: bool | str = False
    git: str = ""
    url: str = ""
    index: str = ""
    rev: str = ""
    tag: str = ""
    branch: str = ""
    subdirectory: str = ""
    editable: bool = False
    marker: str = ""
    extra: str = ""
    group: str = ""

    def address(self) -> str:
        """Return a git or url source as a requirement spells it, and "" for any other."""
        address = self.url
        if self.git:
            address = self.git if self.git.startswith("git+") else f"git+{self.git}"
            if reference := self.rev or self.tag or self.branch:
                address += f"@{reference}"
        if address and self.subdirectory:
            address += f"#subdirectory={self.subdirectory}"
        return address


class ProjectSources:
    """The sources of the project in one folder, with those that it inherits from its workspace."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._root = uv_project.workspace_root(folder)
        self._pyprojects = {place: uv_project.pyproject_in(place) for place in (folder, self._root)}
        self.name = normalise(str(table_at(self._pyprojects[folder], "project").get("name", "")))
        self.members = uv_project.workspace_members(self._root)
        self.entries: dict[str, list[Source]] = {}
        self._written_in: dict[str, Path] = {}
        for place, pyproject in reversed(self._pyprojects.items()):
            for name, written in table_at(pyproject, "tool", "uv", "sources").items():
                self.entries[normalise(name)] = _read_entries(name, written, place)
                self._written_in[normalise(name)] = place

    def declared(self) -> list[str]:
        """Return every requirement that the pyproject.toml spells out, in any extra or group."""
        pyproject = self._pyprojects[self.folder]
        lists = [
            table_at(pyproject, "project").get("dependencies"),
            table_at(pyproject, "tool", "uv").get("dev-dependencies"),
            *table_at(pyproject, "project", "optional-dependencies").values(),
            *table_at(pyproject, "dependency-groups").values(),
        ]
        return [line for lines in lists for line in uv_project.strings_in(lines)]

    def build_has_sources(self) -> bool:
        """Say whether a package that the build itself requires has a source."""
        from packaging.requirements import InvalidRequirement, Requirement

        requires = table_at(self._pyprojects[self.folder], "build-system").get("requires")
        try:
            names = {normalise(Requirement(line).name) for line in uv_project.strings_in(requires)}
        except InvalidRequirement:
            return False  # The build will say what is wrong with it.
        return not names.isdisjoint(self.entries)

    def place_of(self, name: str, source: Source) -> Path:
        """Return the folder or archive of a path or workspace source."""
        place = self.find(name, source)
        if place is None:
            raise self.mistake(name, "the workspace has no member of that name")
        if not place.exists():
            raise self.mistake(name, f"{source.path!r} does not exist")
        return place

    def find(self, name: str, source: Source) -> Path | None:
        """Return the place that a source names on this machine, whether it exists or not."""
        base = self._written_in.get(name, self._root)
        if source.path:
            return Path(os.path.normpath(base / os.path.expanduser(source.path)))
        if isinstance(source.workspace, str):
            other = Path(os.path.normpath(base / source.workspace))
            return uv_project.workspace_members(other).get(name)
        return self.members.get(name) if source.workspace else None

    def index_of(self, source: Source) -> dict[str, Any]:
        """Return the table of a source's index, or its name alone if uv's settings define it."""
        for place, pyproject in self._pyprojects.items():
            tables = table_at(pyproject, "tool", "uv").get("index")
            if not isinstance(tables, list):
                continue
            for table in tables:
                if isinstance(table, dict) and table.get("name") == source.index:
                    return table | {"url": uv_project.as_address(str(table.get("url")), place)}
        return {"name": source.index}

    def mistake(self, name: str, problem: str) -> UsageError:
        return _mistake(name, self._written_in.get(name, self._root), problem)


def _read_entries(name: str, written: object, folder: Path) -> list[Source]:
    from packaging.markers import InvalidMarker, Marker

    tables = written if isinstance(written, list) else [written]
    try:
        entries = msgspec.convert(tables, list[Source])
        for entry in entries:
            if entry.marker:
                Marker(entry.marker)
    except (msgspec.ValidationError, InvalidMarker) as error:
        raise _mistake(name, folder, str(error).splitlines()[0]) from None
    for entry in entries:
        if not (entry.path or entry.workspace or entry.address() or entry.index):
            raise _mistake(name, folder, "it needs one of path, workspace, git, url and index")
    return entries


def _mistake(name: str, folder: Path, problem: str) -> UsageError:
    return UsageError(f"{folder / 'pyproject.toml'}: tool.uv.sources.{name}: {problem}")
