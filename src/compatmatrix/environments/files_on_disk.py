"""The files on this machine that a lock's pins may come from. Unlike an index's, they change."""

import functools
import hashlib
import re
import zipfile
from collections.abc import Iterator, Mapping
from pathlib import Path
from urllib.parse import urljoin

from compatmatrix.builds.wheels import members
from compatmatrix.files import digest
from compatmatrix.indexes.index_options import IndexTable, index_in
from compatmatrix.indexes.index_settings import Index, IndexSettings
from compatmatrix.once import Once
from compatmatrix.shared.conditions import normalise


def files_on_disk(
    pins: Mapping[str, str], settings: IndexSettings, sources: dict[str, IndexTable], once: Once
) -> dict[str, list[str]]:
    """Return the names of the pins that have such files, each with digests of their content."""
    indexes = [*settings.find_links, *settings.indexes]
    indexes += [index_in(table) for table in sources.values() if "url" in table]
    found: dict[str, list[str]] = {}
    for index in indexes:
        if not index.path:
            continue
        for name, version in pins.items():
            # Most pins are in many cells' locks.
            look = functools.partial(_contents_of_release, index, name, version, once)
            if contents := once.get(("release", index, name, version), look):
                found.setdefault(name, []).extend(contents)
    return found


def _contents_of_release(index: Index, name: str, version: str, once: Once) -> list[str]:
    stem = normalise(f"{name}-{version}")
    offered = _offered(index, name, once)
    return [_content(path, once) for file_name, path in offered if file_name.startswith(f"{stem}-")]


def _offered(index: Index, dist: str, once: Once) -> list[tuple[str, Path]]:
    """Return the normalised name and the path of each file that may be of the package."""
    assert index.path is not None
    place = index.path if index.flat else index.path / dist / "index.html"

    def listing() -> list[tuple[str, Path]]:
        paths = sorted(place.iterdir() if place.is_dir() else _linked_from(place))
        return [(normalise(path.name), path) for path in paths if path.is_file()]

    return once.get(("offered", place), listing)


def _linked_from(page: Path) -> Iterator[Path]:
    if page.is_file():
        # pypi_simple would do, but takes longer to import than a cached run takes in all.
        for target in re.findall(r"""href=["']([^"'#]+)""", page.read_text("utf-8", "replace")):
            if path := Index(urljoin(page.as_uri(), target)).path:
                yield path


def _content(path: Path, once: Once) -> str:
    """Return a file's digest. A wheel may be huge, so the checksums that it lists are used."""

    def read() -> str:
        if path.suffix == ".whl" and zipfile.is_zipfile(path):
            return digest(path.name, members(path))
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    return once.get(("content on disk", path), read)
