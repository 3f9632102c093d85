"""The files of an environment as they were installed, to notice a test that changes them."""

import csv
import os
from collections.abc import Iterator
from pathlib import Path

import msgspec

from compatmatrix.shared.conditions import normalise

_CODE = (".py", ".so", ".pyd", ".pth")


class InstalledFile(msgspec.Struct, frozen=True, array_like=True, gc=False):
    path: str
    sha256: str
    size: int
    mtime_ns: int
    inode: int


class Contents(msgspec.Struct, frozen=True):
    site: str
    mtime_ns: int
    entries: list[str]
    files: dict[str, list[InstalledFile]]
    """Each distribution's code."""

    def changed(self) -> list[str]:
        """Return what was added, removed or edited since. Whole packages are named if any were."""
        entries = sorted(set(self.entries) ^ set(_entries(self.site)))
        packages = [entry for entry in entries if entry.endswith("-info")]
        return packages or entries or [file.path for _, file, _ in self._differing()]

    def touched(self) -> bool:
        """Say whether the folder was written to, even by an install that was undone again."""
        return not os.path.isdir(self.site) or os.stat(self.site).st_mtime_ns != self.mtime_ns

    def edited_in_place(self) -> set[str]:
        """Return the distributions with a file edited in place, and so in uv's cache too."""
        return {dist for dist, file, inode in self._differing() if inode == file.inode}

    def modules(self, dist: str) -> set[str]:
        """Return the top-level names that a distribution installs."""
        tops = {file.path.partition("/")[0] for file in self.files.get(dist, ())}
        names = {top.partition(".")[0] for top in tops}
        return {name for name in names if name.isidentifier()}

    def _differing(self) -> list[tuple[str, InstalledFile, int]]:
        """Return each edited or missing file, with its distribution and its inode now, or -1."""
        found = []
        for dist, files in self.files.items():
            for file in files:
                try:
                    status = os.stat(f"{self.site}/{file.path}")
                except OSError:
                    found.append((dist, file, -1))
                    continue
                if status.st_size != file.size or status.st_mtime_ns != file.mtime_ns:
                    found.append((dist, file, status.st_ino))
        return found


def take_stock(site: Path) -> Contents:
    # Made now, or Python would make it later and so change the folder's modification time.
    (site / "__pycache__").mkdir(exist_ok=True)
    files: dict[str, list[InstalledFile]] = {}
    for record in site.glob("*.dist-info/RECORD"):
        name, _, _version = record.parent.stem.rpartition("-")
        files.setdefault(normalise(name), []).extend(_code_in(record, site))
    return Contents(str(site), site.stat().st_mtime_ns, _entries(str(site)), files)


def _code_in(record: Path, site: Path) -> Iterator[InstalledFile]:
    """Yield the files of code that a RECORD lists, and that are in `site`."""
    with record.open(encoding="utf-8", newline="") as text:
        rows = [row for row in csv.reader(text) if len(row) > 1]
    for path, checksum, *_ in rows:
        if not path.endswith(_CODE) or path.startswith(".."):
            continue
        try:
            status = os.stat(f"{site}/{path}")
        except OSError:
            continue
        sha256 = checksum.removeprefix("sha256=") if checksum.startswith("sha256=") else ""
        yield InstalledFile(path, sha256, status.st_size, status.st_mtime_ns, status.st_ino)


def _entries(site: str) -> list[str]:
    return sorted(os.listdir(site)) if os.path.isdir(site) else []
