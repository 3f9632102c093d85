"""What tox installs in an environment, step by step, as one set of requirements."""

import re
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet

from compatmatrix.config import values
from compatmatrix.config.groups import read_group
from compatmatrix.config.requirements import logical_lines, read_deps
from compatmatrix.errors import UsageError
from compatmatrix.files import read_package_list, relative_path
from compatmatrix.plan.naming import requirement_name
from compatmatrix.redaction import without_credentials
from compatmatrix.scaffold import dependencies, layout
from compatmatrix.scaffold.tox_import.findings import Findings
from compatmatrix.scaffold.tox_import.folders import Folders
from compatmatrix.scaffold.tox_import.uv_sync import LockedVersions, Sync, read_sync
from compatmatrix.shared.conditions import normalise

_FILE_OPTION = re.compile(r"(-r|--requirement|-c|--constraint)[\s=]*(.+)")


class Packages:
    """The keys of a cell that say what it installs. `folder` is the project's."""

    def __init__(
        self, folders: Folders, folder: Path, name_address: Callable[[str], str], findings: Findings
    ) -> None:
        self.folder = folder
        self.deps: list[str] = []
        self.groups: list[str] = []
        self.force: list[str] = []
        self.axis_values: dict[str, str] = {}
        self.is_editable = False
        self._extras: set[str] | None = None
        self._replaced: set[str] = set()
        self._syncs: list[Sync] = []
        self._folders = folders
        self._name_address = name_address
        self._findings = findings

    @property
    def project(self) -> str | None:
        if self._extras is None:
            return None
        path = Path(relative_path(self.folder, self._folders.root)).as_posix()
        path = path if path.startswith(".") else f"./{path}"
        return f"{path}[{','.join(sorted(self._extras))}]" if self._extras else path

    @property
    def overrules_requirements(self) -> bool:
        """Whether a package may lack what it requires. Otherwise the resolver sees to that."""
        return bool(self.force) or values.NONE in self.axis_values.values()

    def add_project(self, extras: Iterable[str], is_editable: bool) -> None:
        if any((self.folder / name).is_file() for name in ("pyproject.toml", "setup.py")):
            self._extras = {*(self._extras or ()), *extras}
            self.is_editable = is_editable

    def add_requirements_of_project(self, extras: Iterable[str]) -> None:
        """Add what the project requires, without the project."""
        pyproject = layout.read_pyproject(self.folder)
        declared = dependencies.from_pyproject(pyproject)
        dynamic = layout.lookup(pyproject, "project", "dynamic") or ()
        if "project" not in pyproject or any("dependencies" in key for key in dynamic):
            self._findings.gaps.append("the project's requirements, which only a build can tell")
            return
        lines = list(declared.requirements)
        wanted = [normalise(name) for name in extras]
        for extra in wanted:  # An extra may name further ones, as in `app[other]`.
            for line in declared.extras.get(extra, ()):
                if (own := _parsed(line)) and normalise(own.name) == declared.name:
                    wanted += sorted(set(map(normalise, own.extras)) - set(wanted))
                else:
                    lines.append(line)
        self.add(lines)

    def add_groups(self, names: Iterable[str]) -> None:
        for name in names:
            try:
                read_deps(read_group(name, self.folder), self._folders.root)
            except UsageError as error:
                reason = self._folders.relative(str(error))
                self._findings.gaps.append(f"the dependency group {name}: {reason}")
            else:
                self.groups.append(name)

    def add_sync(self, options: Sequence[str]) -> None:
        sync = read_sync(options, layout.read_pyproject(self.folder), self._findings)
        if sync.installs_project:
            self.add_project(sync.extras, sync.is_editable)
        elif sync.installs_its_requirements:
            self.add_requirements_of_project(sync.extras)
        self.add_groups(sync.groups)
        self._syncs.append(sync)
        self.install_over(sync.further)

    def add(self, lines: Iterable[str]) -> None:
        """Add lines as pip reads them. One that a matrix file cannot hold is a gap."""
        self.deps += self._usable(lines)

    def install_over(self, lines: Iterable[str], upgrade_to: str | None = None) -> None:
        """Add what a later command installs, in place of the versions that were asked for before.

        `upgrade_to` is the axis value for a package that is upgraded without a version.
        """
        for line in self._usable(lines):
            wanted = _parsed(line)
            if wanted and not wanted.marker:
                name = normalise(wanted.name)
                self.axis_values.pop(name, None)
                if wanted.specifier or wanted.url:
                    self._release(name, line)
                elif upgrade_to:
                    self._release(name, name)
                    self.axis_values[name] = upgrade_to
            self.deps.append(line)

    def uninstall(self, name: str) -> None:
        self.deps = [line for line in self.deps if requirement_name(line) != normalise(name)]
        self.axis_values[normalise(name)] = values.NONE

    def hold_to_uv_lock(self, locked: LockedVersions) -> None:
        """Add the versions that `uv sync` installs. Call this after the last install."""
        for sync in self._syncs:
            try:
                path = locked.file_for(sync, self.folder, self._replaced)
            except UsageError as error:
                self._findings.gaps.append(f"the versions in uv.lock: {error}")
                continue
            if path:
                self.deps.append(f"-c {path}")
            else:
                self._findings.notices.append("uv.lock, which is missing: the newest releases run")

    def _release(self, name: str, line: str) -> None:
        """Free a package from earlier pins. One in a file or a group has to be overridden."""
        self._replaced.add(name)
        unpinned = [_unpinned(earlier, name) for earlier in self.deps]
        self.deps = [earlier for earlier in unpinned if earlier]
        self.force = [forced for forced in self.force if requirement_name(forced) != name]
        in_groups = [entry for group in self.groups for entry in read_group(group, self.folder)]
        earlier = read_deps([*self.deps, *in_groups], self._folders.root)
        others = filter(None, map(_parsed, [*earlier.requirements, *earlier.constraints]))
        of_this_package = [other for other in others if normalise(other.name) == name]
        if any(other.specifier or other.url for other in of_this_package):
            self.force.append(line)

    def _usable(self, lines: Iterable[str], depth: int = 0) -> list[str]:
        usable = []
        for written in lines:
            line = self._relative(without_credentials(written))
            if self._folders.is_private(written):
                self._findings.gaps.append(f"`{line}`, a path in tox's own folders")
                continue
            if without_credentials(written) != written and "git@" not in line:
                self._findings.notices.append(f"the credentials of `{line}`; uv reads ~/.netrc")
            try:
                line = self._name_address(line)
                read_deps([line], self._folders.root)
            except UsageError as error:
                inner = self._lines_of_file(line) if depth < 5 else None
                if inner is None:
                    self._findings.gaps.append(f"`{line}`: {self._folders.relative(str(error))}")
                else:
                    usable += self._usable(inner, depth + 1)
            else:
                usable.append(line)
        return usable

    def _relative(self, line: str) -> str:
        line = line.replace(f"file://{self._folders.root}", str(self._folders.root))
        line = self._folders.relative(line, prefix="./")
        # To pip, anything with a slash is a path.
        return re.sub(r"^((?:-e|--editable)\s+)?(?=\w[\w.-]*/)", r"\1./", line)

    def _lines_of_file(self, line: str) -> list[str] | None:
        """Return the lines of a `-r` file that cannot be used whole, or None for anything else."""
        option = _FILE_OPTION.fullmatch(line)
        if not option or option[1] in ("-c", "--constraint"):
            return None
        path = self._folders.root / option[2].strip("'\"")
        if not path.is_file():
            return None
        lines = []
        for _, inner in logical_lines(read_package_list(path)):
            if (nested := _FILE_OPTION.fullmatch(inner)) and "://" not in inner:
                inner = f"{nested[1]} {path.parent / nested[2]}"
            lines.append(inner)
        return lines


def _parsed(line: str) -> Requirement | None:
    try:
        return Requirement(line)
    except InvalidRequirement:
        return None


def _unpinned(line: str, name: str) -> str | None:
    """Return a line for the package `name` with only its extras, or None if it has none."""
    wanted = _parsed(line)
    if not wanted or normalise(wanted.name) != name:
        return line
    wanted.specifier = SpecifierSet()
    wanted.url = None
    return str(wanted) if wanted.extras else None
