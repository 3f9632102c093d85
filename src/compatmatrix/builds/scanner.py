"""The user's files as one command sees them."""

import os
from collections.abc import Iterable
from pathlib import Path

from compatmatrix.builds import sources
from compatmatrix.once import Once


class Scanner:
    def __init__(self, root: Path, written: Iterable[Path]) -> None:
        """`written` has the files and folders that the command itself writes."""
        self.root = root
        self.not_sources = [*written, *sources.remembered_reports(root)]
        if uv_cache := os.environ.get("UV_CACHE_DIR"):
            self.not_sources.append(Path(uv_cache))
        self.scans: dict[tuple[Path, ...], sources.Sources] = {}
        """What has been found so far, by the places that were asked for."""
        self._once = Once()

    def scan(self, *places: Path) -> sources.Sources:
        """Return the files in these places, as they were when first asked for."""
        found = self._once.get(places, lambda: sources.scan(places, self.not_sources))
        self.scans[places] = found
        return found
