"""Reading users' files, and writing ours so that a kill or a full disk leaves the old one whole."""

import hashlib
import os
from pathlib import Path

import msgspec

from compatmatrix.errors import UsageError

MAX_TEXT_BYTES = 16 * 2**20


def read_text(path: Path) -> str:
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_TEXT_BYTES + 1)
    except UnicodeDecodeError as error:
        raise UsageError(f"{path}: not UTF-8 text ({error.reason}); save it as UTF-8") from None
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    if len(text) > MAX_TEXT_BYTES:
        raise UsageError(f"{path}: larger than the limit of {MAX_TEXT_BYTES >> 20} MiB")
    return text


def write_whole(path: Path, content: str | bytes) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{os.urandom(6).hex()}.partial")
    try:
        partial.write_bytes(content.encode() if isinstance(content, str) else content)
        partial.replace(path)
    except OSError as error:  # A full disk's error has no file name, and others have the partial's.
        raise OSError(error.errno, error.strerror, str(path)) from None
    finally:
        partial.unlink(missing_ok=True)


def digest(*values: object) -> str:
    """A short, stable fingerprint of plain data."""
    return hashlib.sha256(msgspec.json.encode(values, order="deterministic")).hexdigest()[:20]
