"""A run as one portable file: a zip of its folder. A bundle may come from anywhere."""

import contextlib
import os
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path

from compatmatrix.envs.lockfile import parse_lock
from compatmatrix.errors import UsageError
from compatmatrix.results.store import RunFolder

MAX_BYTES = 2 * 2**30
MAX_ENTRIES = 500_000
_NAME = re.compile(r"[A-Za-z0-9][\w.+-]*", re.ASCII)


def write_bundle(folder: RunFolder, path: Path) -> None:
    """Kept files come last, and are left out from the first that would break a limit."""
    files = sorted(file for file in folder.path.rglob("[!.]*") if file.is_file())
    files.sort(key=lambda file: file.relative_to(folder.path).parts[2:3] == ("files",))
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        with zipfile.ZipFile(
            partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
        ) as archive:
            size = 0
            for count, file in enumerate(files, 1):
                name = file.relative_to(folder.path)
                size += file.stat().st_size
                if name.parts[2:3] == ("files",) and (size > MAX_BYTES or count > MAX_ENTRIES):
                    break
                archive.write(file, re.sub(r"[\\:\ud800-\udfff]", "_", name.as_posix()))
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


@contextlib.contextmanager
def open_bundle(path: Path) -> Iterator[RunFolder]:
    """The run, checked and unpacked into a folder that lasts for the block."""
    with tempfile.TemporaryDirectory(prefix="compatmatrix-") as name:
        folder = RunFolder(Path(name))
        try:
            with zipfile.ZipFile(path) as archive:
                _unpack(archive, folder.path)
            _check(folder)
        except (
            zipfile.BadZipFile,
            zlib.error,
            NotImplementedError,
            RuntimeError,
            EOFError,
        ) as error:
            raise UsageError(f"{path}: not a readable bundle: {error}") from None
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}") from None
        except UsageError as error:
            raise UsageError(f"{path}: {str(error).replace(name + os.sep, '')}") from None
        yield folder


def _unpack(archive: zipfile.ZipFile, into: Path) -> None:
    entries = [entry for entry in archive.infolist() if not entry.is_dir()]
    # zipfile never yields more of an entry than the size that it declares.
    if len(entries) > MAX_ENTRIES or sum(entry.file_size for entry in entries) > MAX_BYTES:
        raise UsageError(
            f"unpacks to more than the limit of {MAX_BYTES >> 30} GiB or {MAX_ENTRIES:,} files"
        )
    if "run.json" not in archive.namelist():
        raise UsageError("not a bundle, since it has no run.json; write one with `run --bundle`")
    for entry in entries:
        parts = entry.filename.split("/")
        if {"", ".", ".."} & set(parts) or re.search(r"[\\:]", entry.filename):
            raise UsageError(f"the entry {entry.filename!r} leads outside the bundle")
        if stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG):
            raise UsageError(f"the entry {entry.filename!r} is a link or a device, not a file")
        target = into.joinpath(*parts)
        target.parent.mkdir(parents=True, exist_ok=True)
        with archive.open(entry) as source, target.open("wb") as copy:
            shutil.copyfileobj(source, copy)


def _check(folder: RunFolder) -> None:
    header = folder.header()
    others = header.record.shard.cells if header.record.shard else ()
    for name in [header.record.run, *(cell.id for cell in [*header.planned, *others])]:
        if not _NAME.fullmatch(name):
            raise UsageError(f"{name!r} is not a valid id")
    for planned in header.planned:
        cell = folder.cell(planned.id)
        if cell and cell.id != planned.id:
            raise UsageError(f"the result of {planned.id} is that of {cell.id!r}")
        if cell and cell.lock:
            parse_lock(cell.lock, f"the lock of {cell.id}")
