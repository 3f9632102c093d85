"""The user's files: what they are, and a fingerprint of what is in them."""

import contextlib
import hashlib
import os
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

import msgspec

from compatmatrix.files import digest, write_whole

MAX_FILES = 200_000
_READ_UP_TO = 4 * 2**20
_NOT_SOURCES = {".git", ".hg", ".svn", ".compatmatrix", ".tox", ".nox", "node_modules", ".DS_Store"}
_NOT_SOURCES |= {"__pycache__", ".pytest_cache", ".mypy_cache", ".ruff_cache", ".hypothesis"}
_REPORTS_FILE = ".compatmatrix/reports.msgpack"

Stamp = tuple[int, int, int]
"""A file's size, and its mtime and ctime in nanoseconds."""


class TooManyFilesError(Exception):
    pass


class Sources(msgspec.Struct, frozen=True):
    stamps: dict[str, Stamp]
    """The stamp of each file, by its absolute path."""
    folders: frozenset[str] = frozenset()
    """The folders that were walked."""

    def fingerprint(self) -> str:
        files = sorted(self.stamps.items())
        return digest([(os.fsencode(path), content_of(path, stamp)) for path, stamp in files])

    def first_change(self) -> str | None:
        """Return a file that has been edited or removed since the scan."""
        return next((path for path, stamp in self.stamps.items() if stamp_of(path) != stamp), None)

    def would_hold(self, path: str) -> bool:
        """Return whether a new scan would find this file."""
        folder, name = os.path.split(path)
        if not name or name in _NOT_SOURCES:
            return False
        return folder in self.folders or (not _is_generated(folder) and self.would_hold(folder))


def scan(roots: Iterable[Path], leave_out: Collection[Path] = ()) -> Sources:
    """Return the files in these places. Those that git ignores count, as a test may read them."""
    stamps: dict[str, Stamp] = {}
    folders: set[str] = set()
    skipped = {str(path) for path in leave_out}
    for root in roots:
        paths = _walk(str(root), skipped, frozenset(), folders) if root.is_dir() else [str(root)]
        for path in paths:
            if stamp := stamp_of(path):
                stamps[path] = stamp
            if len(stamps) > MAX_FILES:
                raise TooManyFilesError(f"{root} holds more than {MAX_FILES:,} files")
    return Sources(stamps, frozenset(folders))


def combine(scans: Collection[Sources], without: Collection[str]) -> Sources:
    """Return several scans as one, without the given files and folders."""
    inside = tuple(os.path.join(path, "") for path in without)

    def is_kept(path: str) -> bool:
        return path not in without and not path.startswith(inside)

    stamps: dict[str, Stamp] = {}
    folders: set[str] = set()
    for found in scans:
        stamps |= {path: stamp for path, stamp in found.stamps.items() if is_kept(path)}
        folders.update(filter(is_kept, found.folders))
    return Sources(stamps, frozenset(folders))


def remember_reports(root: Path, paths: Iterable[Path]) -> None:
    """Note files that were copied out of a cell, so that later commands see no edit in them."""
    stamps = {bytes(path): stamp_of(str(path)) for path in (*remembered_reports(root), *paths)}
    write_whole(root / _REPORTS_FILE, msgspec.msgpack.encode(stamps))


def remembered_reports(root: Path) -> list[Path]:
    """Return those of the noted files that nothing else has written to since."""
    try:
        content = (root / _REPORTS_FILE).read_bytes()
        stamps = msgspec.msgpack.decode(content, type=dict[bytes, Stamp | None])
    except (OSError, msgspec.DecodeError):
        return []
    paths = {os.fsdecode(path): stamp for path, stamp in stamps.items()}
    return [Path(path) for path, stamp in paths.items() if stamp_of(path) == stamp]


def stamp_of(path: str) -> Stamp | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status.st_size, status.st_mtime_ns, status.st_ctime_ns


def content_of(path: str, stamp: Stamp | None) -> str:
    """Return a text that changes with the file's content, and with whether it is executable.

    A large file is known by its stamp, which any edit changes: ctime cannot be set back.
    """
    if stamp is None or stamp[0] > _READ_UP_TO or not os.path.isfile(path):
        return str(stamp)
    try:
        with open(path, "rb") as file:
            checksum = hashlib.sha256(file.read()).hexdigest()
    except OSError:
        return str(stamp)
    return f"{checksum}x" if os.access(path, os.X_OK) else checksum


def drop_stale_bytecode(sources: Sources) -> None:
    """Remove bytecode that is no newer than its source.

    Python trusts bytecode by size and whole seconds, so a quick edit can go unseen.
    """
    for folder in {os.path.dirname(path) for path in sources.stamps if path.endswith(".py")}:
        with contextlib.suppress(OSError), os.scandir(f"{folder}/__pycache__") as entries:
            for entry in entries:
                module = entry.name.partition(".")[0]
                stamp = sources.stamps.get(os.path.join(folder, f"{module}.py"))
                if stamp is None:
                    continue
                _, _, changed_ns = stamp
                if entry.stat().st_mtime_ns <= changed_ns:
                    os.unlink(entry.path)


def _walk(
    folder: str, skipped: set[str], entered: frozenset[str], walked: set[str]
) -> Iterator[str]:
    """Yield the files in and below a folder, and add each folder to `walked`."""
    real = os.path.realpath(folder)
    if real in entered or not os.access(folder, os.R_OK):
        return
    walked.add(folder)
    with os.scandir(folder) as listing:
        entries = [e for e in listing if e.name not in _NOT_SOURCES and e.path not in skipped]
    for entry in entries:
        if entry.is_file():
            yield entry.path
        elif entry.is_dir() and not _is_generated(entry.path):
            yield from _walk(entry.path, skipped, entered | {real}, walked)


def _is_generated(folder: str) -> bool:
    marks = ("pyvenv.cfg", "CACHEDIR.TAG", "conda-meta")
    return folder.endswith(".egg-info") or any(os.path.exists(f"{folder}/{m}") for m in marks)
