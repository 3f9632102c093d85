"""Finds today's file in the checkout for each file that a cell measured, and notices edits."""

import re
import zipfile
from collections.abc import Collection, Iterable, Mapping
from pathlib import Path, PurePosixPath

from compatmatrix.builds.scanner import Scanner
from compatmatrix.builds.wheels import Wheel
from compatmatrix.files import relative_path
from compatmatrix.history.coverage_data import CoverageNote, source_digest

_DATA_FOLDER = re.compile(r"^[^/]+\.data/(purelib|platlib)/")


def sources_of_installed(
    names: Collection[str], wheels: Iterable[Wheel], scanner: Scanner
) -> dict[str, str | None]:
    """Return the source of each named file that today's wheels have.

    A source is known by its content, so any layout works. A file that the build writes has None.
    """
    sources: dict[str, str | None] = {}
    for wheel in wheels:
        namesakes = _files_by_name((scanner.root / wheel.local.path).resolve(), scanner)
        with zipfile.ZipFile(wheel.path) as archive:
            for member in archive.namelist():
                name = _DATA_FOLDER.sub("", member)
                if name not in names or name in sources:
                    continue
                digest = source_digest(archive.read(member))
                candidates = _likeliest_first(name, namesakes.get(PurePosixPath(name).name, []))
                same = (path for path in candidates if _digest_of(scanner.root / path) == digest)
                sources[name] = next(same, None)
    return sources


def _likeliest_first(installed: str, candidates: Iterable[str]) -> list[str]:
    """Order paths by how much of an installed path they end with, and then the shortest first."""
    parts = installed.split("/")
    endings = ["/" + "/".join(parts[start:]) for start in range(len(parts))]

    def unlikeness(candidate: str) -> tuple[int, int, str]:
        shared = sum(f"/{candidate}".endswith(ending) for ending in endings)
        return -shared, candidate.count("/"), candidate

    return sorted(candidates, key=unlikeness)


def _files_by_name(project: Path, scanner: Scanner) -> dict[str, list[str]]:
    files: dict[str, list[str]] = {}
    for path in map(Path, scanner.scan(project).stamps):
        if not path.is_relative_to(project / "build"):  # It has copies from earlier builds.
            relative = Path(relative_path(path, scanner.root)).as_posix()
            files.setdefault(path.name, []).append(relative)
    return files


def _digest_of(path: Path) -> str | None:
    return source_digest(path.read_bytes()) if path.is_file() else None


class CheckoutPaths:
    """Maps the files of one cell after another, and collects those that cannot be mapped."""

    def __init__(self, root: Path, sources: Mapping[str, str | None]) -> None:
        """`sources` is what `sources_of_installed` returned."""
        self._root = root
        self._sources = sources
        self._installed_as = {path: name for name, path in sources.items() if path}
        self._built = tuple(f"/{name}" for name, path in sources.items() if path is None)
        self._digests: dict[str, str | None] = {}
        self.changed: set[str] = set()
        """The files that are no longer what a cell measured."""
        self.outside: set[str] = set()
        """The measured files that have no source in the checkout."""

    def of(self, note: CoverageNote) -> dict[str, str]:
        """Return the path from the matrix file's folder for each name in a cell's data."""
        paths = {}
        for name, file in note.files.items():
            # The checkout may have an older copy of what the build writes, with other lines.
            if file.place == "checkout" and not f"/{file.path}".endswith(self._built):
                paths[name] = file.path
                self._check(file.path, file.digest)
            elif file.place == "installed" and file.path not in self._sources:
                self.changed.add(file.path)
            elif file.place == "installed" and (source := self._sources[file.path]):
                paths[name] = source
            else:
                self.outside.add(file.path)
        # The setting `paths` may have put a name of the checkout on what ran in site-packages.
        for path in paths.values():
            if digest := note.installed.get(self._installed_as.get(path, "")):
                self._check(path, digest)
        return paths

    def _check(self, path: str, digest: str) -> None:
        if path not in self._digests:
            self._digests[path] = _digest_of(self._root / path)
        if self._digests[path] != digest:
            self.changed.add(path)
