"""Which of the user's own packages a cell has, each built for the cell's Python."""

from pathlib import Path

from compatmatrix.builds.wheels import Builds, Wheel
from compatmatrix.config.requirements import Local
from compatmatrix.config.uv_sources import ProjectSources
from compatmatrix.indexes.access import Indexes
from compatmatrix.locking.lockfile import Lock
from compatmatrix.locking.own_packages import OwnPackages, OwnPackageSearch
from compatmatrix.once import Once
from compatmatrix.plan.cells import EnvironmentSpec


class LocalPackages:
    def __init__(self, root: Path, indexes: Indexes, builds: Builds, platform: str) -> None:
        self._platform = platform
        self._root = root
        self._indexes = indexes
        self._builds = builds
        self._once = Once()

    def wheels(self, spec: EnvironmentSpec, lock: Lock | None = None) -> list[Wheel]:
        """Return the wheels of the project and of the other local packages."""
        return self.in_lock(spec, lock).wheels

    def in_lock(self, spec: EnvironmentSpec, lock: Lock | None) -> OwnPackages:
        """Return the user's own packages, including those that only a dependency requires."""
        own = self.find(spec)
        if lock is None or not own.unused:
            return own
        return self.find(spec, frozenset([*lock.pins, *lock.urls, *lock.locals]))

    def find(self, spec: EnvironmentSpec, also: frozenset[str] = frozenset()) -> OwnPackages:
        """Return the user's own packages that the cell requires.

        `also` has the names or paths of packages that count though none of those requires them.
        """
        uv = self._indexes.uv(spec.index_options)

        def build(local: Local) -> Wheel:
            return self._builds.wheel(local, spec.python, uv)

        def search() -> OwnPackages:
            turned_off = uv.index.no_sources
            return OwnPackageSearch(
                spec, self._root, build, self._sources, turned_off, self._platform
            ).run(also)

        return self._once.get((spec, also), search)

    def _sources(self, folder: Path) -> ProjectSources:
        return self._once.get(folder, lambda: ProjectSources(folder))
