"""Writing to a place that the user named, which may be a link, a pipe or a device."""

import tempfile
from pathlib import Path

from compatmatrix.errors import UsageError
from compatmatrix.files import write_whole


def check_writable(option: str, path: Path, may_be_stream: bool = True) -> None:
    try:
        if path.is_dir():
            raise UsageError(f"{option} {path}: is a folder; name a file in it")
        if not _is_stream(path):
            nearest = next(parent for parent in path.resolve().parents if parent.exists())
            tempfile.TemporaryFile(dir=nearest).close()
        elif not may_be_stream:
            raise UsageError(f"{option} {path}: is a pipe or a device; name a file")
    except OSError as error:
        raise UsageError(f"{option} {path}: cannot be written: {error.strerror}") from None


def save(path: Path, text: str) -> None:
    """Write through a link, or into a pipe or a device. None of these is replaced by a file."""
    if _is_stream(path):
        path.write_bytes(text.encode())
    else:
        write_whole(path.resolve(), text)


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()
