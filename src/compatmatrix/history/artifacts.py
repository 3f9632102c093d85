"""Artifacts in the cache folder, stored by their content.

artifacts/DIGEST/files/   the artifact
artifacts/DIGEST/stamps   the sizes and times of its files when their content was last checked

A folder gets its name by a rename once it is whole, so a kill leaves only a `partial-` one, which
pruning removes.
"""

import contextlib
import hashlib
import os
import shutil
import stat
import tempfile
from collections.abc import Iterator
from pathlib import Path

from compatmatrix.cache import Cache
from compatmatrix.files import digest, write_whole
from compatmatrix.results.record import Artifact

MAX_BYTES = 16 * 2**30
MAX_FILES = 100_000


class UnfitArtifactError(Exception):
    """A folder cannot be kept as an artifact. The message says why."""


class ArtifactStore:
    """Several threads and several runs may use one store at once."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache
        self.folder = cache.path / "artifacts"

    def path(self, artifact: Artifact) -> Path:
        """Return the folder with an artifact's files, which nobody may change."""
        return self.folder / artifact.digest / "files"

    def add(self, name: str, source: Path) -> Artifact:
        """Store a copy of a folder, and return it as an artifact."""
        entries = list(_checked_entries(source))
        with self.new_folder() as files:
            for entry in entries:
                _copy(source / entry, files / entry)
            size = sum(path.stat().st_size for path in _contents(files) if path.is_file())
            artifact = Artifact(name, content_digest(files), size)
            self._move_in(artifact, files)
        return artifact

    @contextlib.contextmanager
    def new_folder(self) -> Iterator[Path]:
        """Yield an empty folder for `adopt`, and remove what is left of it afterwards."""
        self._cache.hold()
        self.folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix="partial-", dir=self.folder) as scratch:
            files = Path(scratch, "new", "files")
            files.mkdir(parents=True)
            yield files

    def adopt(self, artifact: Artifact, files: Path) -> bool:
        """Store a `new_folder` if it has the artifact's digest, and return whether it has."""
        is_whole = content_digest(files) == artifact.digest
        if is_whole:
            self._move_in(artifact, files)
        return is_whole

    def _move_in(self, artifact: Artifact, files: Path) -> None:
        new = files.parent
        write_whole(new / "stamps", _stamps(files))
        with self._cache.exclusive(Path("artifacts.lock")):
            if not self.holds(artifact):
                home = self.path(artifact).parent
                with contextlib.suppress(FileNotFoundError):
                    home.rename(new.with_name("damaged"))
                new.rename(home)

    def holds(self, artifact: Artifact) -> bool:
        """Return whether the artifact is here and whole, and keep it from being pruned if so."""
        self._cache.hold()
        files = self.path(artifact)
        note = files.with_name("stamps")
        try:
            stamps = _stamps(files)
            if not note.is_file() or note.read_bytes() != stamps.encode():
                if content_digest(files) != artifact.digest:
                    return False
                write_whole(note, stamps)
            os.utime(files.parent)  # Pruning goes by last use.
        except OSError:
            return False
        return True


def _checked_entries(folder: Path) -> Iterator[Path]:
    """Yield the files and empty folders in a folder, relative to it. Links are followed."""
    if folder.is_symlink() or not folder.is_dir():
        raise UnfitArtifactError("its folder was removed, or replaced by a link")
    top = folder.resolve()
    size = 0
    files = 0
    waiting: list[tuple[Path, tuple[Path, ...]]] = [(folder, (top,))]
    for count in range(MAX_FILES + 1):
        if not waiting:
            break
        path, parents = waiting.pop()
        children = sorted(path.iterdir()) if path.is_dir() else []
        for child in children:
            target = _checked_target(child, folder, parents)
            waiting.append((child, (*parents, target)))
        if path.is_file():
            files += 1
            size += path.stat().st_size
        if size > MAX_BYTES:
            raise UnfitArtifactError(f"it is larger than the limit of {MAX_BYTES >> 30} GiB")
        if count + len(waiting) > MAX_FILES:
            raise UnfitArtifactError(f"it has more than the limit of {MAX_FILES:,} files")
        if not children:
            yield path.relative_to(folder)
    if not files:
        raise UnfitArtifactError("the test wrote no file in its folder")


def _checked_target(path: Path, folder: Path, parents: tuple[Path, ...]) -> Path:
    """Return what a path leads to. `parents` are the real folders that it was reached through."""
    shown = path.relative_to(folder).as_posix()
    target = Path(os.path.realpath(path))
    if not target.is_relative_to(parents[0]):
        raise UnfitArtifactError(f"{shown!r} is a link that leaves its folder; copy the file")
    if target in parents:
        raise UnfitArtifactError(f"{shown!r} is a link to a folder that holds it")
    if not (path.is_file() or path.is_dir()):
        raise UnfitArtifactError(f"{shown!r} is a broken link, a pipe or a device")
    return target


def _copy(source: Path, copy: Path) -> None:
    if source.is_dir():
        copy.mkdir(parents=True)
        return
    copy.parent.mkdir(parents=True, exist_ok=True)
    shutil.copyfile(source, copy)
    copy.chmod(0o755 if source.stat().st_mode & stat.S_IXUSR else 0o644)


def _contents(folder: Path) -> list[Path]:
    return sorted(folder.rglob("*"), key=lambda path: path.parts)


def content_digest(folder: Path) -> str:
    """Return a hash of the names, the content and the executable bits of all in a folder."""
    whole = hashlib.sha256()
    for path in _contents(folder):
        mode = path.lstat().st_mode
        content = "folder" if stat.S_ISDIR(mode) else "other"
        if stat.S_ISREG(mode):
            with path.open("rb") as file:
                content = f"{hashlib.file_digest(file, 'sha256').hexdigest()} {mode & stat.S_IXUSR}"
        whole.update(os.fsencode(f"{path.relative_to(folder).as_posix()}\0{content}\0"))
    return whole.hexdigest()


def _stamps(folder: Path) -> str:
    """Return a digest that any write to a file in the folder changes, without reading the files."""
    stamps = []
    for path in _contents(folder):
        status = path.lstat()
        name = os.fsencode(path.relative_to(folder))
        stamps.append((name, status.st_size, status.st_mtime_ns, status.st_ctime_ns))
    return digest(stamps)
