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

from compatmatrix.envs import sources
from compatmatrix.envs.builds import Builds, Wheel
from compatmatrix.envs.cache import Once, cache_folder, hold
from compatmatrix.envs.index_settings import index_settings
from compatmatrix.envs.interpreters import Interpreters
from compatmatrix.envs.lock_folder import lock_folder
from compatmatrix.envs.uv import Uv
from compatmatrix.errors import NoVerdictError
from compatmatrix.plan.cells import Needs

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
        return self.once.get(options, lambda: Uv(index_settings(options, self.root), self.cancel))

    def releases(self, options: IndexOptions = ()) -> "Releases":
        from compatmatrix.envs.releases import Releases

        return self.once.get(("releases", options), lambda: Releases(self.uv(options).index))

    @cached_property
    def interpreters(self) -> Interpreters:
        return self.once.get("interpreters", lambda: Interpreters(self.cache, self.uv()))

    def wheels(self, needs: Needs) -> list[Wheel]:
        """The project and the other local packages, built for the cell's Python."""
        if not needs.locals:
            return []
        self.hold_cache()
        builds = self.once.get(
            "builds",
            lambda: Builds(self.root, self.cache, self.interpreters, self.scan, self.cancel),
        )
        uv = self.uv(needs.index_options)
        return [builds.wheel(local, needs.python, uv) for local in needs.locals]

    def hold_cache(self) -> None:
        """From now until these tools are dropped, pruning spares builds and the plugin."""
        self.once.get("hold", lambda: hold(self.cache, self.cancel))

    def scan(self, *roots: Path) -> sources.Sources:
        """As they were when first asked for."""
        return self.once.get(("scan", roots), lambda: sources.scan(roots, self.not_sources))
