"""The files of an environment as they were installed, to notice a test that changes them."""

import csv
import os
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
        """What was added, removed or edited since."""
        found = sorted(set(self.entries) ^ set(_entries(self.site)))
        found = [entry for entry in found if entry.endswith("-info")] or found
        return found or [file.path for _, file, _ in self._differing()]

    def touched(self) -> bool:
        """Also true after a package was installed and then removed again."""
        return not os.path.isdir(self.site) or os.stat(self.site).st_mtime_ns != self.mtime_ns

    def edited_in_place(self) -> set[str]:
        """Distributions with such a file, whose hard link in uv's cache has changed with it."""
        return {dist for dist, file, inode in self._differing() if inode == file.inode}

    def modules(self, dist: str) -> set[str]:
        """The top-level names that a distribution installs."""
        tops = {file.path.split("/")[0] for file in self.files.get(dist, ())}
        return {name for top in tops if (name := top.split(".")[0]).isidentifier()}

    def _differing(self) -> list[tuple[str, InstalledFile, int]]:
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
        listed = files.setdefault(normalise(record.parent.stem.rpartition("-")[0]), [])
        with record.open(encoding="utf-8", newline="") as text:
            rows = [row for row in csv.reader(text) if len(row) > 1 and row[0].endswith(_CODE)]
        for path, checksum, *_ in rows:
            if not path.startswith("..") and os.path.exists(whole := f"{site}/{path}"):
                status = os.stat(whole)
                sha256 = checksum.removeprefix("sha256=") if checksum.startswith("sha256=") else ""
                listed.append(
                    InstalledFile(path, sha256, status.st_size, status.st_mtime_ns, status.st_ino)
                )
    return Contents(str(site), site.stat().st_mtime_ns, _entries(str(site)), files)


def _entries(site: str) -> list[str]:
    return sorted(os.listdir(site)) if os.path.isdir(site) else []
