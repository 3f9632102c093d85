"""What the cache holds, and removing the least recently used of it."""

import contextlib
import os
import shutil
import threading
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

import msgspec

from compatmatrix.cache import exclusive, live_leases
from compatmatrix.environments import store

KINDS = {
    "envs": "environments",
    "bytecode": "compiled modules, by interpreter",
    "wheels": "wheels built from sdists",
    "builds": "wheels of local projects",
    "results": "cached results",
    "artifacts": "artifacts of producers",
    "probes": "bisect probes",
    "resolutions": "resolver answers for pairwise plans",
    "plugin": "copies of the pytest plugin",
    "interpreters": "notes on interpreters",
    "libraries": "notes on preloaded libraries",
}
"""Only these are ever removed, since the cache folder may hold other things too."""

_READ_WHOLE = ("results", "probes", "resolutions", "interpreters", "libraries")


class Entry(msgspec.Struct, frozen=True):
    kind: str
    path: Path
    last_used: float
    inodes: frozenset[int]


class Usage:
    """The entries of the cache, oldest first. A file with several hard links counts once."""

    def __init__(self, cache: Path) -> None:
        self._cache = cache
        self._sizes: dict[int, int] = {}
        self._links_outside: dict[int, int] = {}
        found = []
        for kind in KINDS:
            for top in _listing(cache / kind):
                if not top.name.endswith(".lock"):
                    found.append(self._measure(kind, top))
        self.entries = sorted(found, key=lambda entry: entry.last_used)

    def size(self, kinds: Collection[str] = KINDS) -> int:
        inodes = {inode for entry in self.entries if entry.kind in kinds for inode in entry.inodes}
        return sum(self._sizes[inode] for inode in inodes)

    def shared(self) -> int:
        """Return the bytes that are also linked in uv's cache, which pruning cannot free."""
        inodes = {inode for entry in self.entries for inode in entry.inodes}
        return sum(self._sizes[inode] for inode in inodes if self._links_outside[inode] > 0)

    def prune(self, budget: int, kinds: Collection[str] = KINDS) -> tuple[list[Entry], list[Entry]]:
        """Remove the oldest entries until the rest fits. Return what went, and what is in use.

        A budget of 0 removes even empty entries, and what a killed run left always goes.
        """
        holders = Counter(inode for entry in self.entries for inode in entry.inodes)
        size = self.size()
        removed = []
        spared = []
        for entry in self.entries:
            fits = budget > 0 and size <= budget
            if entry.kind not in kinds or (fits and not _is_rubble(entry)):
                continue
            if not self._remove(entry):
                spared.append(entry)
                continue
            removed.append(entry)
            holders.subtract(entry.inodes)
            size -= sum(self._sizes[inode] for inode in entry.inodes if not holders[inode])
        gone = {entry.path for entry in removed}
        self.entries = [entry for entry in self.entries if entry.path not in gone]
        return removed, spared

    def _remove(self, entry: Entry) -> bool:
        """Remove an entry unless it is in use, and say whether it is gone."""
        never = threading.Event()
        if entry.kind == "envs":
            store.remove_idle(entry.path, never)
        elif entry.kind in _READ_WHOLE and not entry.path.name.endswith(".partial"):
            _delete(entry.path)
        else:
            with exclusive(self._cache / "users.lock", never):
                if not live_leases(self._cache / "users"):
                    _delete(entry.path)
        return not entry.path.exists()

    def _measure(self, kind: str, top: os.DirEntry[str]) -> Entry:
        path = Path(top)
        inodes = set()
        for file in _files(top):
            # Most files are further links to one that has been seen, and need no second look.
            with contextlib.suppress(OSError):  # Other runs carry on meanwhile.
                inode = file.inode()
                if inode not in self._sizes:
                    status = os.lstat(file)
                    self._sizes[inode] = status.st_size
                    self._links_outside[inode] = status.st_nlink
                self._links_outside[inode] -= 1
                inodes.add(inode)
        times = [0.0]
        for mark in (path, *path.glob("*/visits")):
            with contextlib.suppress(OSError):
                times.append(mark.stat().st_mtime)
        return Entry(kind, path, max(times), frozenset(inodes))


def _is_rubble(entry: Entry) -> bool:
    """Say whether a killed run left this entry half made."""
    unready = entry.kind == "envs" and not any(entry.path.glob("*/ready"))
    return unready or "partial" in entry.path.name


def _listing(folder: str | Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return list(entries)
    except OSError:
        return []


def _files(top: os.DirEntry[str]) -> Iterator[os.DirEntry[str]]:
    waiting = [top]
    while waiting:
        entry = waiting.pop()
        if entry.is_dir(follow_symlinks=False):
            waiting += _listing(entry.path)
        else:
            yield entry


def _delete(path: Path) -> None:
    """Delete a path. A folder is renamed first, so that a kill leaves no half under its name."""
    with contextlib.suppress(FileNotFoundError):
        if path.is_dir():
            doomed = path.rename(path.with_name(f"partial-{os.urandom(6).hex()}"))
            shutil.rmtree(doomed)
        else:
            path.unlink()
