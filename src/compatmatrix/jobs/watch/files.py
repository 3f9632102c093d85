"""Which of the user's files have changed.

The answer always comes from comparing two scans. Notifications only say when to scan, so one that
is lost, or that tells of a file which came and went, does no harm.
"""

import contextlib
import os
import re
import threading
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

from compatmatrix.builds import sources
from compatmatrix.cache import cache_folder
from compatmatrix.errors import UsageError
from compatmatrix.jobs.watch.notifier import Notifier

_WAIT_SECONDS = 0.1
# Without a notification, a scan comes this often, or less often if it would take over 2% of a core.
_SCAN_SECONDS = 1.0
_REST_PER_SCAN = 50
_NO_EDITS = re.compile(
    r"""
    \..*\.sw[a-p] | \..*\.swx | 4913 | .*~  # Vim, and the backups of many editors
    | \.\#.* | \#.*\#                       # Emacs
    | .*___jb_(tmp|old)___                  # JetBrains
    | .*\.(kate-swp|crswap) | \.goutputstream-.* | \.~.*
    | \.coverage(\..*|-journal)? | .*\.py[co]
    | \.[0-9a-f]{12}\.partial               # files.write_whole
    """,
    re.VERBOSE,
)
_EDITORS_FOLDERS = {".idea", ".vscode", ".ipynb_checkpoints"}


class Files:
    def __init__(self, root: Path, note: Callable[[str], None]) -> None:
        self._places = {root}
        self._editors_folders = _EDITORS_FOLDERS - set(root.parts)
        self._included: set[tuple[Path, ...]] = set()
        self._left_out = [cache_folder()]
        if uv_cache := os.environ.get("UV_CACHE_DIR"):
            self._left_out.append(Path(uv_cache).absolute())
        self._woken = threading.Event()
        self._notifier = Notifier(self.wake, note)
        self._next_scan = 0.0
        self.at_the_start = self._scan()
        self._stamps = self.at_the_start.stamps

    def close(self) -> None:
        self._notifier.stop()

    def wake(self) -> None:
        self._woken.set()

    def may_have_changed(self) -> bool:
        """Wait a moment, and return whether it is time to ask for the changes."""
        if not self._woken.wait(_WAIT_SECONDS):
            return time.monotonic() > self._next_scan
        self._woken.clear()
        return True

    def include(self, scans: Mapping[tuple[Path, ...], sources.Sources]) -> None:
        """Watch further places, and count any change to them since they were scanned."""
        for places in scans.keys() - self._included:
            self._included.add(places)
            new = [place for place in places if place not in self._places]
            self._places.update(new)
            prefixes = tuple(os.path.join(place, "") for place in new)
            found = scans[places].stamps
            added = {p: stamp for p, stamp in found.items() if (p + os.sep).startswith(prefixes)}
            self._stamps = added | self._stamps

    def changes(self) -> set[str]:
        """Return the files that were edited, added or removed since the last call."""
        before = self._stamps
        self._stamps = now = self._scan().stamps
        paths = {path for path in before.keys() | now.keys() if before.get(path) != now.get(path)}
        return set(filter(self._may_be_an_edit, paths))

    def _may_be_an_edit(self, path: str) -> bool:
        *folders, name = path.split(os.sep)
        is_editors = not self._editors_folders.isdisjoint(folders)
        return not (is_editors or _NO_EDITS.fullmatch(name) or _is_our_output(path))

    def _scan(self) -> sources.Sources:
        started = time.monotonic()
        stamps: dict[str, sources.Stamp] = {}
        folders: set[str] = set()
        for place in sorted(self._places):
            if str(place) not in folders:
                found = _scan(place, self._left_out)
                stamps |= found.stamps
                folders |= found.folders
        now = time.monotonic()
        self._next_scan = now + max(_SCAN_SECONDS, (now - started) * _REST_PER_SCAN)
        self._notifier.follow(frozenset(folders))
        return sources.Sources(stamps, frozenset(folders))


def drop_bytecode(edited: Iterable[str]) -> None:
    """Remove the bytecode of files that were edited while a cell may have been compiling them.

    It can be of the old text and yet be newer than the edit, which no later run would notice.
    """
    now = time.time_ns()
    sources.drop_stale_bytecode(sources.Sources(dict.fromkeys(edited, (0, now, now))))


def _scan(place: Path, left_out: list[Path]) -> sources.Sources:
    while True:
        try:
            return sources.scan([place], left_out)
        except sources.TooManyFilesError as error:
            raise UsageError(f"{error}, too many to watch") from None
        except (FileNotFoundError, NotADirectoryError):
            continue  # A folder went away under the scan.


def _is_our_output(path: str) -> bool:
    """Return whether standard output or standard error is redirected to the file."""
    with contextlib.suppress(OSError):
        status = os.stat(path)
        return any(os.path.samestat(status, os.fstat(stream)) for stream in (1, 2))
    return False
