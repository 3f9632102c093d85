"""Remembers between runs that a parent's compiled libraries do not name a variable."""

import contextlib
import os
from collections.abc import Iterable
from pathlib import Path

from compatmatrix.files import digest, write_whole
from compatmatrix.warm.files import state_of
from compatmatrix.warm.variables import Libraries


class RememberedLibraries(Libraries):
    """To search TensorFlow's takes a second. An empty file in the cache notes a vain search."""

    def __init__(self, paths: Iterable[str], cache: Path) -> None:
        super().__init__(paths)
        self._notes = cache / "libraries"

    def _any_holds(self, name: str) -> bool:
        # Without their folders, since a new environment links to the same files.
        files = sorted((os.path.basename(path), state_of(path)) for path in self._paths)
        note = self._notes / digest(ascii((name, files)))
        if note.exists():
            return False
        if super()._any_holds(name):
            return True
        with contextlib.suppress(OSError):
            write_whole(note, b"")
        return False
