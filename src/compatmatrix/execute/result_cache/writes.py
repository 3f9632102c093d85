"""What the cells of one command were seen to write, those that are still running included."""

import contextlib
import os
import threading
from collections.abc import Iterable, Iterator
from pathlib import Path

from compatmatrix.execute.result_cache.reads import WRITES, Watch
from compatmatrix.testing._reads import ABSENT


class Writes:
    """A process logs a write before it makes it, so a change on disk is never ahead of this."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: list[Watch] = []
        self._written: set[str] = set()
        self._created: set[str] = set()
        self._new_settings: set[str] = set()

    @contextlib.contextmanager
    def following(self, watch: Watch) -> Iterator[None]:
        with self._lock:
            self._running.append(watch)
        try:
            yield
        finally:
            with self._lock:
                self._running.remove(watch)
                self._take(watch)

    def among(self, paths: Iterable[str]) -> set[str]:
        """Return those of the paths that a cell wrote, or that are in a folder which one made.

        `watch` takes none of them for an edit.
        """
        with self._lock:
            self._catch_up()
            return {
                path
                for path in paths
                if path in self._written
                or not self._created.isdisjoint(map(os.fspath, Path(path).parents))
            }

    def is_new_setting(self, path: str) -> bool:
        """Return whether a package made this file for itself, as Keras does keras.json.

        One cell may find a file absent which another, still running, then creates.
        """
        with self._lock:
            if path not in self._new_settings:
                self._catch_up()
            return path in self._new_settings

    def _catch_up(self) -> None:
        for watch in self._running:
            self._take(watch)

    def _take(self, watch: Watch) -> None:
        self._new_settings |= watch.new_settings()
        records = watch.records() or []
        read = {record.subject for record in records if record.kind == "read"}
        for record in records:
            if record.kind not in WRITES:
                continue
            if record.state == ABSENT:
                self._created.add(record.subject)
            elif record.kind == "change" and record.subject in read:
                continue  # A database is opened for updates even by a test that only reads it.
            self._written.add(record.subject)
