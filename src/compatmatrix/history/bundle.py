"""A run as one portable file: a zip of its folder. A bundle may come from anywhere."""

import contextlib
import os
import re
import shutil
import stat
import tempfile
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path

from compatmatrix.errors import UsageError
from compatmatrix.history.bundled_artifacts import FOLDER, UNPORTABLE, Room, check_names
from compatmatrix.history.store import COVERAGE_DATA, REPORTS_FOLDER, RunFolder
from compatmatrix.locking.lockfile import parse_lock
from compatmatrix.results.record import GREEN_STATUSES
from compatmatrix.shared.conditions import parse

MAX_BYTES = 2 * 2**30
MAX_ENTRIES = 500_000
MAX_RECORD_BYTES = 512 * 2**20
"""Of the JSON files together, which are read into memory."""
_NAME = re.compile(r"[A-Za-z0-9][\w.+-]*", re.ASCII)
_DEEPEST = 100
_WARNING_BYTES = 2**16
"""Room in the record for the warnings about artifacts that are left out."""
# zipfile bounds what these two inflate to at a time. With bzip2 and LZMA it does not.
_METHODS = (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
_DAMAGED = (zipfile.BadZipFile, zlib.error, RuntimeError, EOFError, ValueError, OverflowError)


def room_for_artifacts(folder: RunFolder) -> Room:
    """Return what the run's own files leave. They come first, as they cannot be made again."""
    files = _own_files(folder)
    size = sum(file.stat().st_size for file in files)
    return Room(MAX_BYTES - _WARNING_BYTES - size, MAX_ENTRIES - len(files))


def write_bundle(
    folder: RunFolder, path: Path, artifacts: Mapping[str, Path] | None = None
) -> None:
    """Write the run, and the folders of `artifacts`, which are by digest and must have room.

    Kept files come after the record, and are left out from the first that would break a limit.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        with zipfile.ZipFile(
            partial, "w", zipfile.ZIP_DEFLATED, strict_timestamps=False
        ) as archive:
            size = 0
            for count, file in enumerate(_own_files(folder), 1):
                name = file.relative_to(folder.path)
                size += file.stat().st_size
                if _is_kept(name.parts) and (size > MAX_BYTES or count > MAX_ENTRIES):
                    break
                archive.write(file, UNPORTABLE.sub("_", name.as_posix()))
            for digest, files in (artifacts or {}).items():
                _write_artifact(archive, digest, files)
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def _own_files(folder: RunFolder) -> list[Path]:
    """Return the record's files and then the kept ones, with no artifacts."""
    brought = folder.path / FOLDER
    files = sorted(filter(_is_bundled, folder.path.rglob("*")))
    files = [file for file in files if not file.is_relative_to(brought)]
    return sorted(files, key=lambda file: _is_kept(file.relative_to(folder.path).parts))


def _write_artifact(archive: zipfile.ZipFile, digest: str, files: Path) -> None:
    for path in sorted(files.rglob("*")):  # Folders too, since the digest counts empty ones.
        name = f"{FOLDER}/{digest}/files/{path.relative_to(files).as_posix()}"
        archive.write(path, name, compresslevel=1)  # Weights hardly shrink, however long it takes.


@contextlib.contextmanager
def open_bundle(path: Path, with_artifacts: bool = False) -> Iterator[RunFolder]:
    """Yield the run, checked and unpacked into a folder that lasts for the block."""
    with tempfile.TemporaryDirectory(prefix="compatmatrix-") as name:
        folder = RunFolder(Path(name))
        try:
            with zipfile.ZipFile(path) as archive:
                _unpack(archive, folder.path, with_artifacts)
            _check(folder)
        except _DAMAGED as error:
            raise UsageError(f"{path}: not a readable bundle: {error}") from None
        except OSError as error:
            raise UsageError(f"{path}: {error.strerror}") from None
        except UsageError as error:
            raise UsageError(f"{path}: {str(error).replace(name + os.sep, '')}") from None
        yield folder


def _unpack(archive: zipfile.ZipFile, into: Path, with_artifacts: bool) -> None:
    entries = [e for e in archive.infolist() if _is_of_artifact(e) or not e.is_dir()]
    # zipfile never yields more of an entry than the size that it declares.
    if len(entries) > MAX_ENTRIES or sum(entry.file_size for entry in entries) > MAX_BYTES:
        raise UsageError(
            f"unpacks to more than the limit of {MAX_BYTES >> 30} GiB or {MAX_ENTRIES:,} files"
        )
    records = [entry for entry in entries if not _is_kept(entry.filename.split("/"))]
    if sum(e.file_size for e in records if e.filename.endswith(".json")) > MAX_RECORD_BYTES:
        raise UsageError(f"its records are larger than the limit of {MAX_RECORD_BYTES >> 20} MiB")
    if "run.json" not in archive.namelist():
        raise UsageError("not a bundle, since it has no run.json; write one with `run --bundle`")
    for entry in entries:
        parts = _checked_parts(entry)
        if with_artifacts or not _is_of_artifact(entry):
            _extract(archive, entry, into, parts)


def _checked_parts(entry: zipfile.ZipInfo) -> list[str]:
    parts = entry.filename.removesuffix("/").split("/")
    if {"", ".", ".."} & set(parts) or re.search(r"[\\:]", entry.filename):
        raise UsageError(f"the entry {entry.filename!r} leads outside the bundle")
    if not entry.is_dir() and stat.S_IFMT(entry.external_attr >> 16) not in (0, stat.S_IFREG):
        raise UsageError(f"the entry {entry.filename!r} is a link or a device, not a file")
    if entry.compress_type not in _METHODS or len(parts) > _DEEPEST:
        raise UsageError(f"the entry {entry.filename[:200]!r} is not as `run --bundle` writes")
    return parts


def _extract(
    archive: zipfile.ZipFile, entry: zipfile.ZipInfo, into: Path, parts: list[str]
) -> None:
    target = into.joinpath(*parts)
    if entry.is_dir():
        target.mkdir(parents=True, exist_ok=True)
        return
    target.parent.mkdir(parents=True, exist_ok=True)
    if target.exists() and not _is_kept(parts):
        raise UsageError(f"the entry {entry.filename!r} is there twice")
    with archive.open(entry) as source, target.open("wb") as copy:
        shutil.copyfileobj(source, copy)
    if _is_of_artifact(entry) and (entry.external_attr >> 16) & stat.S_IXUSR:
        target.chmod(0o755)


def _is_of_artifact(entry: zipfile.ZipInfo) -> bool:
    return entry.filename.startswith(f"{FOLDER}/")


def _is_bundled(path: Path) -> bool:
    is_hidden = path.name.startswith(".") and not path.name.startswith(COVERAGE_DATA)
    return path.is_file() and not is_hidden


def _is_kept(parts: Sequence[str]) -> bool:
    """Return whether it is a report, an artifact or what a test left, and no part of the record."""
    return list(parts[2:3]) in (["files"], [REPORTS_FOLDER])


def _check(folder: RunFolder) -> None:
    header = folder.header()
    others = header.record.shard.cells if header.record.shard else ()
    for name in [header.record.run, *(cell.id for cell in [*header.planned, *others])]:
        if not _NAME.fullmatch(name):
            raise UsageError(f"{name!r} is not a valid id")
    for bug in header.record.bugs.values():
        _check_conditions(bug.when)
    for planned in header.planned:
        cell = folder.cell(planned.id)
        fine = cell and (cell.status in GREEN_STATUSES or (cell.allowed and cell.is_red))
        if header.record.status == "passed" and not fine:
            state = f"is {cell.status}" if cell else "has no result"
            raise UsageError(f"it says that the run passed, but {planned.id} {state}")
        for guard in (guard for test in cell.tests for guard in test.guards) if cell else ():
            _check_conditions(text for group in guard.any_of for text in group)
        if cell and cell.id != planned.id:
            raise UsageError(f"the result of {planned.id} is that of {cell.id!r}")
        if cell and cell.producer and not _NAME.fullmatch(cell.producer):
            raise UsageError(f"{cell.producer!r} is not a valid id")
        if cell:
            check_names(cell)
        if cell and cell.lock:
            parse_lock(cell.lock, f"the lock of {cell.id}")


def _check_conditions(conditions: Iterable[str]) -> None:
    for text in conditions:
        parse(text)
