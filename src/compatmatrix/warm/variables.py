"""Which variables could have mattered to an import. The runner and a forked child both ask."""

import mmap
import os
import re
from typing import Dict, Iterable, List, Mapping, Optional

TEMPORARY = ("TMPDIR", "TEMP", "TMP", "COMPATMATRIX_CELL_TMP", "XDG_CACHE_HOME")
"""A parent has folders of its own for these, and is given up if a cell writes in them."""

_BOOKKEEPING = re.compile(r"COMPATMATRIX_|PYTEST_|COV_CORE_|COVERAGE_FILE$")
# Python, the C library and thread pools put these names together as they run.
_READ_AT_START = re.compile(r"PYTHON|(LD|LC|MALLOC|GLIBC|G?OMP|KMP|MKL|OPENBLAS)_")


def is_bookkeeping(name: str) -> bool:
    """Return whether compatmatrix or pytest sets the variable anew for each cell or test."""
    return name in TEMPORARY or bool(_BOOKKEEPING.match(name))


def differing(one: Mapping[str, str], other: Mapping[str, str]) -> List[str]:
    return sorted(name for name in {*one, *other} if one.get(name) != other.get(name))


def mapped_files() -> List[str]:
    """Return the files of compiled code in this process."""
    with open("/proc/self/maps", "rb") as file:
        rows = [os.fsdecode(line).rstrip("\n").split(None, 5) for line in file]
    return sorted({row[5] for row in rows if "x" in row[1] and row[-1].startswith("/")})


class Libraries:
    """Compiled code reads variables unseen, so each one whose name it holds is taken as read."""

    def __init__(self, paths: Iterable[str]) -> None:
        self._paths = list(paths)
        self._answers: Dict[str, bool] = {}

    def may_read(self, name: str) -> bool:
        if name not in self._answers:
            self._answers[name] = bool(_READ_AT_START.match(name)) or self._any_holds(name)
        return self._answers[name]

    def _any_holds(self, name: str) -> bool:
        return any(_holds(path, os.fsencode(name)) for path in self._paths)


def _holds(path: str, name: bytes) -> bool:
    """Return whether a file holds the name, other than as the start of a longer one."""
    try:
        with open(path, "rb") as file:
            content = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
    except (OSError, ValueError):
        return True
    with content:
        start = content.find(name)
        while start >= 0 and content[start + len(name) : start + len(name) + 1] == b"_":
            start = content.find(name, start + 1)
    return start >= 0


class Variables:
    """A child's variables, as they would be if only the preloaded modules had set any."""

    def __init__(self) -> None:
        self._expected = dict(os.environ)

    def set(self, name: str, value: Optional[str]) -> None:
        for variables in (self._expected, os.environ):
            if value is None:
                variables.pop(name, None)
            else:
                variables[name] = value

    def changed(self) -> List[str]:
        """Return the variables that a conftest, a plugin or a test has changed."""
        return [name for name in differing(self._expected, os.environ) if not is_bookkeeping(name)]
