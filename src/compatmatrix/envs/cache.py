"""The cache folder, and exclusion between the threads and runs that share it."""

import contextlib
import os
import threading
from collections.abc import Callable, Hashable, Iterator
from pathlib import Path
from typing import Any, TypeVar

from compatmatrix.errors import CancelledError

T = TypeVar("T")


def cache_folder() -> Path:
    if given := os.environ.get("COMPATMATRIX_CACHE_DIR"):
        return Path(given).expanduser().resolve()
    import platformdirs

    return platformdirs.user_cache_path("compatmatrix", appauthor=False).resolve()


@contextlib.contextmanager
def exclusive(path: Path, cancel: threading.Event) -> Iterator[None]:
    """The system releases it if the holder is killed."""
    from filelock import FileLock, Timeout

    path.parent.mkdir(parents=True, exist_ok=True)
    lock = FileLock(path, thread_local=False)
    while not lock.is_locked:
        try:
            lock.acquire(timeout=0.2, poll_interval=0.01)
        except Timeout:
            if cancel.is_set():
                raise CancelledError("interrupted") from None
    try:
        yield
    finally:
        lock.release()


def _is_held(path: Path) -> bool:
    from filelock import FileLock, Timeout

    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True


def live_leases(folder: Path) -> bool:
    """Whether any lock in the folder is held. Clears away the rest."""
    leases = list(folder.glob("*"))
    ended = [path for path in leases if not _is_held(path)]
    for path in ended:
        path.unlink(missing_ok=True)
    return len(ended) < len(leases)


def hold(cache: Path, cancel: threading.Event) -> contextlib.ExitStack:
    """Marks the cache as in use, for as long as the returned value lives."""
    stack = contextlib.ExitStack()
    with exclusive(cache / "users.lock", cancel):
        live_leases(cache / "users")
        stack.enter_context(exclusive(cache / "users" / os.urandom(8).hex(), cancel))
    return stack


class Once:
    """Works each key out once, value or exception, however many threads ask for it."""

    def __init__(self) -> None:
        self._locks: dict[Hashable, threading.Lock] = {}
        self._answers: dict[Hashable, tuple[Any, Exception | None]] = {}

    def get(self, key: Hashable, work: Callable[[], T]) -> T:
        with self._locks.setdefault(key, threading.Lock()):
            if key not in self._answers:
                try:
                    self._answers[key] = work(), None
                except Exception as error:
                    self._answers[key] = None, error
        value: T
        value, failure = self._answers[key]
        if failure:
            raise failure
        return value
