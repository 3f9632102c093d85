"""Unpacks someone else's sdist. It makes no link or device, and writes only inside its folder."""

import functools
import shutil
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path, PureWindowsPath
from typing import IO, NamedTuple

from compatmatrix.builds.sources import MAX_FILES
from compatmatrix.errors import NoVerdictError

MAX_BYTES = 4 * 2**30
_UNREADABLE = (tarfile.TarError, zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, OSError)


class _Member(NamedTuple):
    name: str
    size: int = 0
    mode: int = 0
    open: Callable[[], IO[bytes] | None] | None = None
    """It is None for a folder."""


def unpack(sdist: Path, folder: Path) -> Path:
    """Unpack an sdist into a new folder, and return the top of the project in it."""
    folder.mkdir(parents=True)
    try:
        if sdist.suffix == ".zip":
            with zipfile.ZipFile(sdist) as zipped:
                _write(_members_of_zip(zipped), folder)
        else:
            with tarfile.open(sdist) as tar:
                _write(_members_of_tar(tar), folder)
    except (*_UNREADABLE, ValueError) as error:
        reason = str(error).partition("\n")[0].rstrip(":")
        raise NoVerdictError(f"{sdist.name} cannot be unpacked: {reason}") from None
    entries = list(folder.iterdir())
    return entries[0] if len(entries) == 1 and entries[0].is_dir() else folder


def _members_of_zip(archive: zipfile.ZipFile) -> Iterator[_Member]:
    for entry in archive.infolist():
        if entry.is_dir():
            yield _Member(entry.filename)
        else:
            mode = entry.external_attr >> 16
            opener = functools.partial(archive.open, entry)
            yield _Member(entry.filename, entry.file_size, mode, opener)


def _members_of_tar(archive: tarfile.TarFile) -> Iterator[_Member]:
    """Yield the files and folders. A link to a file in the archive stands for a copy of it."""
    links = []
    for entry in archive:
        if entry.isdir():
            yield _Member(entry.name)
        elif entry.isfile():
            opener = functools.partial(archive.extractfile, entry)
            yield _Member(entry.name, entry.size, entry.mode, opener)
        elif entry.issym() or entry.islnk():
            links.append(entry)
    for link in links:
        try:
            content = archive.extractfile(link)
        except (KeyError, RecursionError):  # It leads out of the archive, or back to itself.
            continue
        if content:
            size = content.seek(0, 2)
            yield _Member(link.name, size, link.mode, functools.partial(archive.extractfile, link))


def _write(members: Iterable[_Member], folder: Path) -> None:
    total = 0
    for count, member in enumerate(members, 1):
        total += member.size
        if count > MAX_FILES or total > MAX_BYTES:
            raise ValueError(f"it holds more than {MAX_FILES:,} files or {MAX_BYTES >> 30} GiB")
        # Read as on Windows, a name has both kinds of separator, and may have a drive.
        name = PureWindowsPath(member.name)
        if name.anchor or ".." in name.parts:
            raise ValueError(f"{member.name!r} would land outside its folder")
        path = folder / member.name
        content = member.open() if member.open else None
        if content is None:
            path.mkdir(parents=True, exist_ok=True)
            continue
        path.parent.mkdir(parents=True, exist_ok=True)
        with content, path.open("wb") as file:
            shutil.copyfileobj(content, file)
        if member.mode & 0o100:
            path.chmod(0o755)
