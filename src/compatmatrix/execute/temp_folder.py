"""A cell's private folder."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

# The path of a Unix socket has at most 103 bytes on macOS, and multiprocessing adds 32 to TMPDIR.
_LONGEST_PARENT = 48
_SHORT_PARENT = "/tmp"


@contextlib.contextmanager
def temp_folder() -> Iterator[Path]:
    """Make a folder with a short path, and remove it afterwards."""
    parent = os.path.realpath(tempfile.gettempdir())
    is_too_long = os.name == "posix" and len(os.fsencode(parent)) > _LONGEST_PARENT
    if is_too_long and os.access(_SHORT_PARENT, os.W_OK):
        parent = _SHORT_PARENT
    with tempfile.TemporaryDirectory(prefix="cm-", dir=parent, ignore_cleanup_errors=True) as path:
        yield Path(path).resolve()
