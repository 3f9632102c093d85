"""What the cells of one command share: uv, interpreters, builds and the cache."""

import os
import platform
import sys
import sysconfig
import threading
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from compatmatrix.config.requirements import Local
from compatmatrix.config.uv_sources import ProjectSources
from compatmatrix.envs import sources
from compatmatrix.envs.builds import Builds, Wheel
from compatmatrix.envs.cache import Once, cache_folder, hold
from compatmatrix.envs.interpreters import Interpreters
from compatmatrix.envs.lock_folder import lock_folder
from compatmatrix.envs.lockfile import Lock
from compatmatrix.envs.own_packages import (
    OPTIONS_ON_SOURCES,
    IndexTable,
    OwnPackages,
    OwnPackageSearch,
    named_project,
)
from compatmatrix.envs.project_settings import ProjectSettings
from compatmatrix.envs.uv import Uv
from compatmatrix.errors import NoVerdictError
from compatmatrix.plan.cells import Needs, Want

if TYPE_CHECKING:
    from compatmatrix.envs.releases import Releases

IndexOptions = tuple[tuple[str, str], ...]


def platform_name() -> str:
    machine = platform.machine().lower()
    return f"{sys.platform}-{'x86_64' if machine == 'amd64' else machine}"


class Tools:
    """Safe to use from several threads. Setting `cancel` ends whatever any of them waits for."""

    def __init__(self, root: Path, outputs: Collection[Path] = ()) -> None:
        """`outputs` are files that the command itself writes, and so are not sources."""
        self.root, self.cache, self.platform = root, cache_folder(), platform_name()
        sysconfig.get_config_vars()  # Its first call is not safe from several threads.
        self.cancel = threading.Event()
        self.lock_folder = lock_folder(root)
        self.not_sources = [self.lock_folder, self.cache, *(p.resolve() for p in outputs)]
        self.not_sources += map(Path, filter(None, [os.environ.get("UV_CACHE_DIR")]))
        self.not_sources += sources.remembered_reports(root)
        self.once = Once()
        self.failed_installs: dict[str, NoVerdictError] = {}
        """By environment, so that the cells which share one do not each wait for it to fail."""

    def uv(self, options: IndexOptions = ()) -> Uv:
        settings = self.project_settings(options)
        for_uv = tuple(option for option in options if option[0] not in OPTIONS_ON_SOURCES)
        key = ("uv", for_uv, settings.folder)
        return self.once.get(key, lambda: Uv(for_uv, self.root, settings, self.cancel))

    def project_settings(self, options: IndexOptions = ()) -> ProjectSettings:
        project = named_project(options) or Local(".")
        folder = Path(os.path.normpath(self.root / project.path))
        if not folder.is_dir():  # The project is an archive.
            folder = self.root
        return self.once.get(("settings", folder), lambda: ProjectSettings(self.root, folder))

    def releases(self, options: IndexOptions = ()) -> "Releases":
        from compatmatrix.envs.releases import Releases

        def source_of(dist: str) -> IndexTable | None:
            python = platform.python_version()
            needs = Needs(python, wants=(Want(dist),), index_options=options)
            return self.own_packages(needs).indexes.get(dist)

        return self.once.get(("releases", options), lambda: Releases(self.uv(options), source_of))

    @cached_property
    def interpreters(self) -> Interpreters:
        return self.once.get("interpreters", lambda: Interpreters(self.cache, self.uv()))

    def wheels(self, needs: Needs, lock: Lock | None = None) -> list[Wheel]:
        """The project and the other local packages, built for the cell's Python."""
        return self.locked_packages(needs, lock).wheels

    def locked_packages(self, needs: Needs, lock: Lock | None) -> OwnPackages:
        """Return the user's own packages, with those that the lock has for someone else's sake."""
        own = self.own_packages(needs)
        if lock is None or not own.unused:
            return own
        return self.own_packages(needs, frozenset([*lock.pins, *lock.urls, *lock.locals]))

    def own_packages(self, needs: Needs, also: frozenset[str] = frozenset()) -> OwnPackages:
        """`also` has the names or paths of packages that count though none of these needs them."""
        uv = self.uv(needs.index_options)

        def build(local: Local) -> Wheel:
            self.hold_cache()
            return self._builds().wheel(local, needs.python, uv)

        def sources_in(folder: Path) -> ProjectSources:
            return self.once.get(("sources", folder), lambda: ProjectSources(folder))

        def search() -> OwnPackages:
            turned_off = uv.index.no_sources
            return OwnPackageSearch(needs, self.root, build, sources_in, turned_off).run(also)

        return self.once.get(("own", needs, also), search)

    def _builds(self) -> Builds:
        return self.once.get(
            "builds",
            lambda: Builds(self.root, self.cache, self.interpreters, self.scan, self.cancel),
        )

    def hold_cache(self) -> None:
        """From now until these tools are dropped, pruning spares builds and the plugin."""
        self.once.get("hold", lambda: hold(self.cache, self.cancel))

    def scan(self, *roots: Path) -> sources.Sources:
        """As they were when first asked for."""
        return self.once.get(("scan", roots), lambda: sources.scan(roots, self.not_sources))
