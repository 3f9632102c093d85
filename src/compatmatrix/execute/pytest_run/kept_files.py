"""What a failing test left in its temp folder, such as a converted model."""

import contextlib
from pathlib import Path

from compatmatrix.files import write_whole
from compatmatrix.redaction import Redactor

MAX_BYTES = 256 * 2**20
"""For one cell."""


def keep_files(source: Path, into: Path, budget: int, secrets: Redactor) -> int:
    """Copies the files that fit in the budget and hold no secret, and returns what is left."""
    for path in sorted(source.rglob("*")):
        with contextlib.suppress(OSError):
            if path.is_file() and not path.is_symlink() and path.stat().st_size <= budget:
                name = path.relative_to(source)
                content = path.read_bytes()
                if not secrets.finds_any(bytes(name)) and not secrets.finds_any(content):
                    budget -= len(content)
                    write_whole(into / name, content)
    return budget
