"""The cache folder, and exclusion between the threads and runs that share it."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path

from compatmatrix.errors import CancelledError
from compatmatrix.once import Once


def cache_folder() -> Path:
    if given := os.environ.get("COMPATMATRIX_CACHE_DIR"):
        return Path(given).expanduser().resolve()
    import platformdirs

    return platformdirs.user_cache_path("compatmatrix", appauthor=False).resolve()


@contextlib.contextmanager
def exclusive(path: Path, cancel: threading.Event) -> Iterator[None]:
    """Hold a lock file, which the system releases if its holder is killed."""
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
    """Say whether any lock in the folder is held, and remove those that are not."""
    leases = list(folder.glob("*"))
    ended = [path for path in leases if not _is_held(path)]
    for path in ended:
        path.unlink(missing_ok=True)
    return len(ended) < len(leases)


class Cache:
    """The cache folder, as one command uses it. Setting `cancel` ends any wait for a lock."""

    def __init__(self, path: Path, cancel: threading.Event) -> None:
        self.path = path
        self._cancel = cancel
        self._once = Once()
        self._held = contextlib.ExitStack()

    def exclusive(self, lock: Path) -> contextlib.AbstractContextManager[None]:
        """Hold a lock file. A relative path is one in the cache."""
        return exclusive(self.path / lock, self._cancel)

    def hold(self) -> None:
        """Mark the cache as in use, so that pruning spares builds and the plugin until `close`."""
        self._once.get("hold", self._take_lease)

    def close(self) -> None:
        self._held.close()

    def _take_lease(self) -> None:
        with self.exclusive(Path("users.lock")):
            live_leases(self.path / "users")
            self._held.enter_context(self.exclusive(Path("users", os.urandom(8).hex())))
