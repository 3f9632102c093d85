"""Asks the system to say when something changes in a set of folders."""

import os
import sys
import threading
from collections.abc import Callable

import watchfiles

# A save is several writes and renames. It counts as over after this long without one,
_QUIET_MS = 20
# and a stream of changes that never pauses is reported this often.
_LONGEST_WAIT_MS = 400
_FIRST_WAKE_MS = 100


class Notifier:
    def __init__(self, wake: Callable[[], None], note: Callable[[str], None]) -> None:
        self._wake = wake
        self._note = note
        self._folders: frozenset[str] = frozenset()
        self._thread: threading.Thread | None = None
        self._stop = threading.Event()
        self._has_failed = False

    def follow(self, folders: frozenset[str]) -> None:
        """Watch these folders from now on."""
        if self._has_failed or (folders == self._folders and not self._stop.is_set()):
            return
        self.stop()
        self._folders = folders
        self._stop.clear()
        self._thread = threading.Thread(target=self._listen, name="notifier", daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stop.set()
        if self._thread:
            self._thread.join()

    def _listen(self) -> None:
        try:
            self._pass_on_changes()
        except FileNotFoundError:
            pass  # A folder has gone since the scan.
        except (OSError, RuntimeError, UnicodeError) as error:
            self._has_failed = True
            self._note(f"edits are found by scanning, and so later, since watching failed: {error}")
        self._stop.set()
        self._wake()

    def _pass_on_changes(self) -> None:
        """Return when a folder is removed, since one that is made in its place is not watched."""
        # Linux watches a tree folder by folder, and would spend its limit on virtual environments.
        recursive = sys.platform != "linux"
        folders = self._folders
        paths = [path for path in folders if not (recursive and os.path.dirname(path) in folders)]
        batches = watchfiles.watch(
            *paths,
            watch_filter=None,
            debounce=_LONGEST_WAIT_MS,
            step=_QUIET_MS,
            stop_event=self._stop,
            rust_timeout=_FIRST_WAKE_MS,
            yield_on_timeout=True,
            recursive=recursive,
            ignore_permission_denied=True,
        )
        for number, changes in enumerate(batches):
            if any(kind == watchfiles.Change.deleted and path in folders for kind, path in changes):
                return
            if changes or number == 0:  # An edit may have come just before the watch began.
                self._wake()
