"""The user's own project: where it is, its index settings, its last release and its wheel."""

import os
from pathlib import Path

import msgspec
from packaging.version import Version

from compatmatrix.config import requirements
from compatmatrix.config.load import Config
from compatmatrix.config.requirements import Local
from compatmatrix.downstream.fetching import newest_release
from compatmatrix.errors import NoVerdictError, UnknownPackageError, UsageError
from compatmatrix.indexes.index_options import IndexOptions
from compatmatrix.indexes.releases import Releases
from compatmatrix.plan.cells import EnvironmentSpec
from compatmatrix.plan.planner import index_options
from compatmatrix.plan.selection import check_matrices
from compatmatrix.words import abbreviate

_BUILD_FILES = ("pyproject.toml", "setup.py")


class OwnProject(msgspec.Struct, frozen=True):
    root: Path
    """The matrix file's folder, or the project's where there is no matrix file."""
    path: str = "."
    index_options: IndexOptions = ()
    limits: dict[str, str | int | float] = {}

    def spec(self, python: str) -> EnvironmentSpec:
        """Return an environment that holds only the project."""
        return EnvironmentSpec(python, locals=(Local(self.path),), index_options=self.index_options)


def project_of_matrix(config: Config, name: str | None) -> OwnProject:
    """Return the project and settings of a matrix: by default the first that has a `project`."""
    if name is None:
        names = [*config.default, *config.matrices]
        name = next((name for name in names if config.matrices[name].project), names[0])
    check_matrices([name], config.matrices)
    matrix = config.matrices[name]
    if matrix.project:
        local = requirements.project(matrix.project, config.root)
    else:
        local = requirements.project(str(nearest_package(config.root)), config.root)
    limits = {"timeout": matrix.timeout, "test-timeout": matrix.test_timeout}
    if matrix.memory:
        limits["memory"] = matrix.memory
    return OwnProject(config.root, local.path, index_options(config, name), limits)


def nearest_package(start: Path) -> Path:
    """Return the first folder from here upward from which a package can be built."""
    start = Path(os.path.realpath(start))
    for folder in (start, *start.parents):
        if any((folder / name).is_file() for name in _BUILD_FILES):
            return folder
    raise UsageError(
        f"there is no {' or '.join(_BUILD_FILES)} in {start} or above it; run this in the "
        "project that the others depend on, or set `project` in its matrix"
    )


def release_to_compare(releases: Releases, name: str, against: Version | None) -> str:
    """Return the version that the user named, or else the newest on the index."""
    try:
        release = newest_release(releases, name, f"=={against}" if against else "")
    except UnknownPackageError as error:
        raise NoVerdictError(f"there is no release to compare with: {error}") from None
    if release:
        return str(release.version)
    newest_first = [str(release.version) for release in reversed(releases.of(name))]
    lacking = f"no release {against}" if against else "no release that an installer would take"
    raise UsageError(
        f"{name} has {lacking}; give --against one of {abbreviate(newest_first, limit=8)}"
    )
