"""The packages of a cell that are the user's own, and that no public namesake may stand in for.

They are the project, the other local packages, and whatever [tool.uv.sources] or a workspace names.
uv would follow the sources of a folder by itself. But it is given wheels here, so that a project is
built once, in a copy, for every Python that it fits; and a wheel has no sources.
"""

import os
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from compatmatrix.builds.wheels import Wheel
from compatmatrix.config.requirements import Local
from compatmatrix.config.uv_project import nearest_project
from compatmatrix.config.uv_sources import ProjectSources, Source
from compatmatrix.errors import NoVerdictError
from compatmatrix.files import relative_path
from compatmatrix.indexes.index_options import SOURCES_OF, IndexTable, named_project
from compatmatrix.indexes.index_settings import EVERY_PACKAGE
from compatmatrix.machine import marker_values
from compatmatrix.plan.cells import EnvironmentSpec
from compatmatrix.plan.naming import requirement_name
from compatmatrix.redaction import without_credentials
from compatmatrix.shared.conditions import normalise

if TYPE_CHECKING:
    from packaging.requirements import Requirement


class OwnPackages(msgspec.Struct, frozen=True):
    wheels: list[Wheel] = []
    urls: dict[str, str] = {}
    """The git or direct address of each package with such a source."""
    indexes: dict[str, IndexTable] = {}
    """The index of each package whose source names one."""
    overrides: list[str] = []
    """As in uv, a source holds whatever version the project asks for. These lines make it so."""
    unused: frozenset[str] = frozenset()
    """Packages with a source, which the cell gets only if someone else's package requires them."""
    direct: list[str] = []
    """What the local packages require from an index. To uv, a folder's requirements are direct."""
    asked: list[str] = []
    """The requirements of the cell and of its local packages that hold in this cell."""

    def requirements(self) -> list[str]:
        lines = [wheel.requirement() for wheel in self.wheels]
        return lines + [f"{name} @ {url}" for name, url in self.urls.items()]

    def places(self) -> dict[str, str]:
        """Return where the packages that are not local come from, fit to be part of a digest."""
        addresses = {
            name: str(index.get("url", index["name"])) for name, index in self.indexes.items()
        }
        addresses |= self.urls
        # The path of a folder differs from one checkout to the next.
        return {
            name: "a folder" if address.startswith("file:") else without_credentials(address)
            for name, address in addresses.items()
        }


def refuse_overrides(indexes: Collection[str], overridden: Collection[str]) -> None:
    """Raise for a package that has both an index of its own and an override."""
    if both := set(indexes) & set(overridden):
        raise NoVerdictError(
            f"{min(both)} has an index in [tool.uv.sources], and uv would take it from another "
            "once it is overridden; remove it from `force` or `override-dependencies`"
        )


def write_index_sources(indexes: dict[str, IndexTable], folder: Path) -> Path:
    """Write a pyproject.toml that requires each package from its index, as no other file can."""
    import tomlkit

    tables = {index["name"]: index for index in indexes.values() if "url" in index}
    sources = {name: {"index": index["name"]} for name, index in indexes.items()}
    document = {
        "project": {"name": "compatmatrix-cell", "version": "0", "dependencies": list(indexes)},
        "tool": {"uv": {"workspace": {}, "sources": sources, "index": list(tables.values())}},
    }
    path = folder / "pyproject.toml"
    path.write_text(tomlkit.dumps(document), encoding="utf-8")
    return path


class OwnPackageSearch:
    """Follows a cell's requirements, and those of its local packages, to their sources."""

    def __init__(
        self,
        spec: EnvironmentSpec,
        root: Path,
        build: Callable[[Local], Wheel],
        sources_in: Callable[[Path], ProjectSources],
        no_sources: Collection[str],
        platform: str,
    ) -> None:
        self._spec = spec
        self._platform = platform
        self._root = root
        self._build = build
        self._sources_in = sources_in
        self._no_sources = no_sources
        project = named_project(spec.index_options)
        self._groups = {normalise(value) for flag, value in spec.index_options if flag == "--group"}
        # Without either key, a matrix that names the project means one of its releases.
        self._uses_members = bool(project or self._groups or spec.locals)
        project = project or Local(".")
        folder = Path(os.path.normpath(root / project.path))
        self._projects = [sources_in(nearest_project(folder))]
        for flag, path in spec.index_options:
            if flag == SOURCES_OF:
                self._add_project(path)
        self._extras = {self._projects[0].name: set(map(normalise, project.extras))}
        self._wheels: list[Wheel] = []
        self._urls: dict[str, str] = {}
        self._indexes: dict[str, IndexTable] = {}

    def run(self, also: Collection[str]) -> OwnPackages:
        """Return what is found. `also` has the names or paths of packages that others require."""
        for local in self._spec.locals:
            self._add_local(local)
        if not self._offered():
            asked = self._asked()
            return OwnPackages(
                self._wheels, direct=self._direct(asked), asked=list(map(str, asked))
            )
        while needed := self._needed(also):
            for name, (project, source) in needed.items():
                self._use(name, project, source)
        asked = self._asked()
        return OwnPackages(
            self._wheels,
            self._urls,
            self._indexes,
            overrides=self._overrides(),
            unused=frozenset(self._available()),
            direct=self._direct(asked),
            asked=list(map(str, asked)),
        )

    def _direct(self, asked: list["Requirement"]) -> list[str]:
        elsewhere = {*(wheel.name for wheel in self._wheels), *self._urls, *self._spec.excludes}
        return [
            f"{requirement.name}{requirement.specifier}"
            for requirement in asked
            if not requirement.url and normalise(requirement.name) not in elsewhere
        ]

    def _add_local(self, local: Local) -> None:
        wheel = self._build(local)
        self._wheels.append(wheel)
        self._extras.setdefault(wheel.name, set()).update(map(normalise, local.extras))
        self._add_project(local.path)

    def _add_project(self, path: str) -> None:
        folder = Path(os.path.normpath(self._root / path))
        if folder.is_dir() and self._sources_in(folder) not in self._projects:
            self._projects.append(self._sources_in(folder))

    def _use(self, name: str, project: ProjectSources, source: Source) -> None:
        if source.index:
            self._indexes[name] = project.index_of(source)
        elif source.address():
            self._urls[name] = source.address()
        else:
            path = self._relative(project.place_of(name, source))
            self._add_local(Local(path, editable=source.editable))
            if self._wheels[-1].name != name:
                raise project.mistake(name, f"{path!r} holds {self._wheels[-1].name}")

    def _needed(self, also: Collection[str]) -> dict[str, tuple[ProjectSources, Source]]:
        """Return the available sources of the packages that something requires."""
        asked = {normalise(requirement.name) for requirement in self._asked()}
        asked |= {package.dist for package in self._spec.axis_packages}
        needed = {}
        for name, (project, source) in self._available().items():
            place = project.find(name, source)
            if name in asked or name in also or (place and self._relative(place) in also):
                needed[name] = (project, source)
        return needed

    def _offered(self) -> set[str]:
        """Return the names that some project has a source for, and that have no other origin."""
        names = {name for project in self._projects for name in project.entries}
        if self._uses_members:
            names |= {name for project in self._projects for name in project.members}
        spec = self._spec
        names -= {*(wheel.name for wheel in self._wheels), *self._urls, *self._indexes}
        names -= set(spec.excludes)
        names -= {package.dist for package in spec.axis_packages if package.url}
        names -= {requirement_name(line) for line in self._cell_lines() if "://" in line}
        return set() if EVERY_PACKAGE in self._no_sources else names - set(self._no_sources)

    def _available(self) -> dict[str, tuple[ProjectSources, Source]]:
        """Return the source that holds in this cell for each package that is not yet in use."""
        axes = {package.dist for package in self._spec.axis_packages}
        offered = sorted(self._offered())
        found: dict[str, tuple[ProjectSources, Source]] = {}
        for project in self._projects:
            # As in uv, a source counts only for a package that its project requires itself.
            required = set(map(requirement_name, self._declared(project)))
            if project is self._projects[0]:
                required |= axes | set(map(requirement_name, self._cell_lines()))
            for name in offered:
                sources = project.entries.get(name, []) if name in required else []
                if not sources and name in project.members and self._uses_members:
                    sources = [Source(workspace=True)]
                for source in sources:
                    # An axis asks for releases, which only an index has.
                    if self._holds(source, project) and (source.index or name not in axes):
                        found.setdefault(name, (project, source))
        return found

    def _holds(self, source: Source, project: ProjectSources) -> bool:
        from packaging.markers import Marker

        if source.extra and normalise(source.extra) not in self._extras.get(project.name, ()):
            return False
        if source.group and normalise(source.group) not in self._groups:
            return False
        return not source.marker or Marker(source.marker).evaluate(self._markers())

    def _asked(self) -> list["Requirement"]:
        """Return what the cell and its local packages require, through every extra that is on."""
        while True:
            before = sum(map(len, self._extras.values()))
            asked = list(self._holding(self._cell_lines(), set()))
            for wheel in self._wheels:
                asked += self._holding(wheel.dependencies(), self._extras[wheel.name])
            for requirement in asked:
                extras = self._extras.setdefault(normalise(requirement.name), set())
                extras.update(map(normalise, requirement.extras))
            if sum(map(len, self._extras.values())) == before:
                return asked

    def _holding(self, lines: Collection[str], extras: set[str]) -> Iterator["Requirement"]:
        """Yield the requirements whose marker holds in this cell, with any of these extras."""
        cases = [self._markers() | {"extra": extra} for extra in ("", *extras)]
        for requirement in _parsed(lines):
            if requirement.marker is None or any(map(requirement.marker.evaluate, cases)):
                yield requirement

    def _overrides(self) -> list[str]:
        """Return the overrides that make a source hold against a version that a project asks."""
        declared = [line for project in self._projects for line in self._declared(project)]
        first_party = {(normalise(r.name), r.specifier) for r in _parsed(declared)}
        added = self._wheels[len(self._spec.locals) :]
        versions = {wheel.name: wheel.version for wheel in added}
        places = self._urls | {wheel.name: wheel.path.as_uri() for wheel in added}
        clashing = set()
        in_matrix = []
        for requirement in self._asked():
            name = normalise(requirement.name)
            if name not in places or not requirement.specifier:
                continue
            if (name, requirement.specifier) not in first_party:
                in_matrix.append(str(requirement))  # What the matrix itself asks for must hold.
            elif name in self._urls or not requirement.specifier.contains(
                versions[name], prereleases=True
            ):
                clashing.add(name)
        lines = []
        for name in sorted(clashing):
            extras = ",".join(sorted(self._extras[name]))
            lines.append(f"{name}[{extras}] @ {places[name]}")
        return lines + [line for line in in_matrix if requirement_name(line) in clashing]

    def _declared(self, project: ProjectSources) -> list[str]:
        """Return a project's requirements, with those that only the build of its wheel gives."""
        path = self._relative(project.folder)
        lines = project.declared()
        for wheel in self._wheels:
            if wheel.name == project.name or wheel.local.path == path:
                lines += wheel.dependencies()
        return lines

    def _cell_lines(self) -> tuple[str, ...]:
        return (*self._spec.requirements, *self._spec.force)

    def _markers(self) -> dict[str, str]:
        markers = marker_values(self._spec.python, self._platform)
        if markers["python_full_version"] == markers["python_version"]:
            # A bare "3.11" is found as the newest patch release that is installed.
            markers["python_full_version"] += ".99"
        return markers

    def _relative(self, place: Path) -> str:
        return Path(relative_path(place, self._root)).as_posix()


def _parsed(lines: Collection[str]) -> Iterator["Requirement"]:
    from packaging.requirements import InvalidRequirement, Requirement

    for line in lines:
        try:
            yield Requirement(line)
        except InvalidRequirement:
            continue  # uv mends some such lines, and reports the rest.
