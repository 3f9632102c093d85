"""The parts of the engine, put together for one project."""

import contextlib
import sysconfig
import threading
from collections.abc import Collection
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Self

from compatmatrix.builds.interpreters import Interpreters
from compatmatrix.builds.scanner import Scanner
from compatmatrix.builds.wheels import Builds
from compatmatrix.cache import Cache, cache_folder
from compatmatrix.execute.warm.parents import Parents
from compatmatrix.indexes.access import Indexes
from compatmatrix.locking.local_packages import LocalPackages
from compatmatrix.locking.lock_folder import lock_folder
from compatmatrix.locking.locks import Locks, Upgrade
from compatmatrix.locking.resolver import Resolver
from compatmatrix.machine import platform_name

if TYPE_CHECKING:
    from compatmatrix.environments.recipe import Recipes
    from compatmatrix.execute.cell import CellRunner
    from compatmatrix.execute.cell_sources import CellSources


class Engine:
    """A job opens one, and gives each function that it calls the parts that the function uses.

    The parts remember what they have looked at, so an engine lasts for one job. Several threads
    may use them, and setting `cancel` ends whatever any of those waits for.
    """

    def __init__(
        self,
        root: Path,
        outputs: Collection[Path] = (),
        upgrade: Upgrade | None = None,
        cancel: threading.Event | None = None,
        platform: str | None = None,
        parents: Parents | None = None,
    ) -> None:
        """`outputs` are files that the job itself writes, and so are not sources.

        With another `platform` than this machine's, it can plan and lock, but not run a cell.
        `parents` that are given outlast the engine.
        """
        sysconfig.get_config_vars()  # Its first call is not safe from several threads.
        locks = lock_folder(root)
        self.root = root
        self.platform = platform or platform_name()
        self.cancel = cancel or threading.Event()
        self.cache = Cache(cache_folder(), self.cancel)
        self.scanner = Scanner(root, [locks, self.cache.path, *map(Path.resolve, outputs)])
        self.indexes = Indexes(root, self.cancel)
        self.interpreters = Interpreters(self.cache.path, self.indexes)
        builds = Builds(self.scanner, self.cache, self.interpreters, self.platform)
        self.packages = LocalPackages(root, self.indexes, builds, self.platform)
        self.resolver = Resolver(self.indexes, self.interpreters, self.packages, self.platform)
        self.locks = Locks(locks, self.resolver, upgrade)
        self._to_close = contextlib.ExitStack()
        self._to_close.callback(self.cache.close)
        self.parents = parents or self._to_close.enter_context(Parents())

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._to_close.close()

    # These are imported when first used, which keeps `list` and `lock` fast.

    @cached_property
    def recipes(self) -> "Recipes":
        from compatmatrix.environments.recipe import Recipes

        return Recipes(self.indexes, self.interpreters, self.packages)

    @cached_property
    def cell_sources(self) -> "CellSources":
        from compatmatrix.execute.cell_sources import CellSources

        return CellSources(self.scanner)

    @cached_property
    def cell_runner(self) -> "CellRunner":
        from compatmatrix.environments.store import EnvironmentStore
        from compatmatrix.execute.cell import CellRunner

        environments = EnvironmentStore(self.root, self.cache)
        return CellRunner(
            self.recipes, environments, self.cell_sources, self.cache, self.cancel, self.parents
        )
