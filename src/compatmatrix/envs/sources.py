"""The user's files: what they are, and a fingerprint of what is in them."""

import contextlib
import hashlib
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import msgspec

from compatmatrix.files import digest

MAX_FILES = 200_000
_READ_UP_TO = 4 * 2**20
_NOT_SOURCES = {".git", ".hg", ".svn", ".compatmatrix", ".tox", ".nox", "node_modules", ".DS_Store"}
_NOT_SOURCES |= {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"}

Stamp = tuple[int, int, int]


class TooManyFilesError(Exception):
    pass


class Sources(msgspec.Struct, frozen=True):
    stamps: dict[str, Stamp]
    """By absolute path."""

    def fingerprint(self) -> str:
        return digest([(os.fsencode(p), content_of(p, s)) for p, s in sorted(self.stamps.items())])

    def unchanged(self) -> bool:
        return all(stamp_of(path) == stamp for path, stamp in self.stamps.items())


def scan(roots: Iterable[Path], leave_out: Collection[Path] = ()) -> Sources:
    """Ignored files count too: git has no say in what a test reads or a build needs."""
    stamps: dict[str, Stamp] = {}
    skipped = {str(path) for path in leave_out}
    for root in roots:
        for path in _walk(str(root), skipped, frozenset()) if root.is_dir() else [str(root)]:
            if stamp := stamp_of(path):
                stamps[path] = stamp
            if len(stamps) > MAX_FILES:
                raise TooManyFilesError(f"{root} holds more than {MAX_FILES:,} files")
    return Sources(stamps)


def stamp_of(path: str) -> Stamp | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def content_of(path: str, stamp: Stamp | None) -> str:
    """A large file is known by its stamp, which any edit changes: ctime cannot be set back."""
    if stamp is None or stamp[0] > _READ_UP_TO or not os.path.isfile(path):
        return str(stamp)
    try:
        with open(path, "rb") as file:
            return hashlib.sha256(file.read()).hexdigest() + "x" * os.access(path, os.X_OK)
    except OSError:
        return str(stamp)


def drop_stale_bytecode(sources: Sources) -> None:
    """Python trusts bytecode by size and whole seconds, so a quick edit can go unseen."""
    for folder in {os.path.dirname(path) for path in sources.stamps if path.endswith(".py")}:
        with contextlib.suppress(OSError), os.scandir(f"{folder}/__pycache__") as entries:
            for entry in entries:
                stamp = sources.stamps.get(os.path.join(folder, entry.name.split(".")[0] + ".py"))
                if stamp and entry.stat().st_mtime_ns <= stamp[2]:
                    os.unlink(entry.path)


def _walk(folder: str, skipped: set[str], entered: frozenset[str]) -> Iterator[str]:
    real = os.path.realpath(folder)
    if real in entered or not os.access(folder, os.R_OK):
        return
    with os.scandir(folder) as listing:
        entries = [e for e in listing if e.name not in _NOT_SOURCES and e.path not in skipped]
    for entry in entries:
        if entry.is_file():
            yield entry.path
        elif entry.is_dir() and not _is_generated(entry.path):
            yield from _walk(entry.path, skipped, entered | {real})


def _is_generated(folder: str) -> bool:
    marks = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")
    return folder.endswith(".egg-info") or any(os.path.exists(f"{folder}/{m}") for m in marks)
