"""What a failing test left in its temp folder, such as a converted model."""

import contextlib
import shutil
from pathlib import Path

MAX_BYTES = 256 * 2**20
"""For one cell."""


def keep_files(source: Path, into: Path, budget: int) -> int:
    """Copies the files that fit in the budget, and returns what is left of it."""
    for path in sorted(source.rglob("*")):
        with contextlib.suppress(OSError):
            if path.is_file() and not path.is_symlink() and path.stat().st_size <= budget:
                target = into / source.name / path.relative_to(source)
                target.parent.mkdir(parents=True, exist_ok=True)
                budget -= path.stat().st_size
                shutil.copyfile(path, target)
    return budget
