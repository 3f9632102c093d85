"""Reading users' files, and writing ours so that a kill or a full disk leaves the old one whole."""

import hashlib
import io
import os
from pathlib import Path

import msgspec

from compatmatrix.errors import UsageError

MAX_TEXT_BYTES = 16 * 2**20
_LIST_ENCODINGS = ["utf_8", "utf_16", "cp1252"]


def read_text(path: Path) -> str:
    """Read a UTF-8 file, whatever its line endings, and without a byte order mark."""
    content = io.BytesIO(_read_bytes(path))
    try:
        return io.TextIOWrapper(content, "utf-8-sig").read()
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: not UTF-8 text ({error.reason}); save it as UTF-8") from None


def read_package_list(path: Path) -> str:
    """Read a file that may be a shell's redirected output, which on Windows is often not UTF-8."""
    import charset_normalizer  # Slow to import, and most commands read no such file.

    content = _read_bytes(path)
    # The threshold is out of reach, since a list is no prose and must not be judged as such.
    text = charset_normalizer.from_bytes(
        content, cp_isolation=_LIST_ENCODINGS, threshold=100
    ).best()
    if text is None or "\0" in str(text):
        raise UsageError(f"{path}: not UTF-8 text; save it as UTF-8")
    return str(text)


def _read_bytes(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_TEXT_BYTES + 1)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    if len(content) > MAX_TEXT_BYTES:
        raise UsageError(f"{path}: larger than the limit of {MAX_TEXT_BYTES >> 20} MiB")
    return content


def write_whole(path: Path, content: str | bytes) -> None:
    """Write a file under another name, and then rename it, so that no reader sees a part."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    except OSError as error:  # A full disk's error has no file name, and others have the partial's.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def relative_path(path: str | Path, start: str | Path = os.curdir) -> str:
    """Return the way from `start` to `path`.

    Windows has no such way between two drives, so there the result is the absolute path.
    """
    try:
        return os.path.relpath(path, start)  # noqa: TID251
    except ValueError:
        return os.path.abspath(path)


def digest(*values: object) -> str:
    """Return a short, stable fingerprint of plain data."""
    return hashlib.sha256(msgspec.json.encode(values, order="deterministic")).hexdigest()[:20]
