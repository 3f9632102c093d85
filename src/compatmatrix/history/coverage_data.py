"""A cell's coverage data, and the note beside it that says what its paths mean.

The data names files by where they were: in an environment, or in a checkout on another machine.
Only the list of those names is read here, from the SQLite schema that coverage.py documents.
"""

import contextlib
import hashlib
import shutil
import sqlite3
from collections.abc import Iterable
from pathlib import Path
from typing import Literal

import msgspec

from compatmatrix.history.store import COVERAGE_DATA, COVERAGE_NOTE


class MeasuredFile(msgspec.Struct, frozen=True):
    place: Literal["checkout", "installed", "elsewhere"]
    """An "installed" file is one of the user's own wheels. A dependency's is "elsewhere"."""
    path: str
    """It starts from the matrix file's folder, or else from site-packages if the file is there."""
    digest: str = ""
    """That of a file of the checkout. It is empty if the file changed while the tests ran."""


class CoverageNote(msgspec.Struct, frozen=True):
    """A cell has one if it set out to measure, even if its data was then lost."""

    data: list[str] = []
    """The digests of its data files."""
    settings: str | None = None
    """The file that `--cov-config` named."""
    files: dict[str, MeasuredFile] = {}
    """By the names that the data has."""
    installed: dict[str, str] = {}
    """The digests of the sources in the user's own wheels, by their paths in site-packages."""


def source_digest(content: bytes) -> str:
    """Return a digest that is the same in a checkout with other line endings."""
    lines = content.removeprefix(b"\xef\xbb\xbf").splitlines()
    return hashlib.sha256(b"\n".join(lines)).hexdigest()[:20]


def data_files(folder: Path) -> dict[str, Path]:
    """Return a cell's data files by digest. In parallel mode, each process writes one."""
    paths = filter(Path.is_file, sorted(folder.glob(f"{COVERAGE_DATA}*")))
    return {hashlib.sha256(path.read_bytes()).hexdigest()[:20]: path for path in paths}


def read_note(folder: Path) -> CoverageNote | None:
    """Return a cell's note, or None if it has none. A damaged one counts as naming no data."""
    try:
        return msgspec.json.decode((folder / COVERAGE_NOTE).read_bytes(), type=CoverageNote)
    except FileNotFoundError:
        return None
    except (msgspec.DecodeError, UnicodeDecodeError):
        return CoverageNote()


def measured_names(data: Path) -> list[str] | None:
    """Return the files that a data file names, or None if it is not readable as one."""
    try:
        with contextlib.closing(sqlite3.connect(data)) as database:
            return [name for (name,) in database.execute("select path from file")]
    except sqlite3.Error:
        return None


def copy_without(data: Path, copy: Path, names: Iterable[str]) -> None:
    """Copy a data file, less some of the files that it names. coverage.py has no call for that."""
    shutil.copyfile(data, copy)
    with contextlib.closing(sqlite3.connect(copy)) as database, database:
        database.executemany("delete from file where path = ?", [(name,) for name in names])
