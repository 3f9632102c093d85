"""Which releases of a package exist, read from the same places that uv installs from."""

import datetime
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit
from urllib.request import url2pathname

import msgspec
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from compatmatrix.envs.cache import Once
from compatmatrix.envs.index_settings import IndexSettings
from compatmatrix.envs.wheel_tags import fits_python
from compatmatrix.errors import NoVerdictError, UnknownPackageError
from compatmatrix.redaction import Redactor, without_credentials


class File(msgspec.Struct, frozen=True):
    name: str
    uploaded: datetime.datetime | None = None
    yanked: bool = False
    requires_python: str | None = None
    flat: bool = False
    """From find-links, which has no dates and which a cut-off does not touch."""

    def suits(self, python: str) -> bool:
        try:
            # A bare "3.11" may turn out to be any patch release.
            required = SpecifierSet(self.requires_python or "")
            admitted = any(required.contains(v) for v in (python, f"{python}.99"))
        except InvalidSpecifier:
            admitted = True
        return admitted and (not self.name.endswith(".whl") or fits_python(self.name, python))


class Release(msgspec.Struct, frozen=True):
    version: Version
    files: tuple[File, ...]

    @property
    def uploaded(self) -> datetime.datetime | None:
        return min((file.uploaded for file in self.files if file.uploaded), default=None)

    @property
    def yanked(self) -> bool:
        """A plain folder of copies knows neither dates nor yanks, so it has no say."""
        dated = [file for file in self.files if file.uploaded]
        return all(file.yanked for file in dated or self.files)

    def suits(self, python: str) -> bool:
        return any(file.suits(python) for file in self.files)

    def existed_at(self, cut_off: datetime.datetime | None) -> bool:
        if cut_off is None or any(file.flat for file in self.files):
            return True
        return self.uploaded is not None and self.uploaded <= cut_off


class Releases:
    def __init__(self, index: IndexSettings) -> None:
        self._index, self._once = index, Once()

    def of(self, dist: str) -> list[Release]:
        """Oldest first, with yanked releases and pre-releases."""
        return self._once.get(dist, lambda: self._read(dist))

    def available(
        self, dist: str, specifier: str, cut_off: datetime.datetime | None, pre: bool = False
    ) -> list[Release]:
        wanted = SpecifierSet(specifier)
        pre = pre or bool(wanted.prereleases)
        found = [r for r in self.of(dist) if wanted.contains(r.version, prereleases=pre)]
        # Leaving one out would silently make a smaller matrix.
        if undated := [r for r in found if not (r.uploaded or r.existed_at(cut_off))]:
            what = dist if len(undated) == len(self.of(dist)) else f"{dist} {undated[-1].version}"
            raise NoVerdictError(
                f"the index gives no upload times for {what}, so a cut-off date cannot be applied; "
                "use an index that does, or remove as-of"
            )
        return [release for release in found if not release.yanked and release.existed_at(cut_off)]

    def _read(self, dist: str) -> list[Release]:
        by_version: dict[Version, list[File]] = {}
        for file in self._files(dist):
            if (release := _release_of(file.name)) and release[0] == dist:
                by_version.setdefault(release[1], []).append(file)
        if not by_version:
            raise UnknownPackageError(
                f"the index has no package named {dist}; check its spelling, and that the index "
                "does not answer with a login page"
            )
        return [Release(version, tuple(by_version[version])) for version in sorted(by_version)]

    def _files(self, dist: str) -> Iterator[File]:
        import pypi_simple

        indexes = [*self._index.extra, self._index.default or pypi_simple.PYPI_SIMPLE_ENDPOINT]
        place = ""
        try:
            for place in self._index.find_links:
                yield from _flat(place)
            for place in () if self._index.no_index else indexes:
                files = [
                    File(p.filename, p.upload_time, p.is_yanked, p.requires_python)
                    for p in self._page(place, dist)
                ]
                yield from files
                if files and self._index.strategy == "first-index":
                    return
        except (OSError, ValueError, pypi_simple.UnsupportedRepoVersionError) as error:
            # The errors of requests are OSErrors.
            reason = " ".join(str(error).split())[:500]
            message = f"could not list the releases of {dist} at {without_credentials(place)}"
            hide = Redactor(os.environ, self._index.addresses)
            raise NoVerdictError(hide(f"{message}: {reason}")) from None

    def _page(self, index: str, dist: str) -> list[Any]:
        import pypi_simple
        from requests.adapters import HTTPAdapter
        from urllib3 import Retry

        named = re.fullmatch(r"([\w.-]+)=(.*)", index)
        address = named[2] if named else index
        if folder := _local_path(address):
            page = folder / dist / "index.html"
            if not page.is_file():
                return []
            return pypi_simple.ProjectPage.from_html(
                dist, page.read_bytes(), page.as_uri()
            ).packages
        prefix = "UV_INDEX_" + re.sub(r"\W", "_", named[1] if named else "").upper()
        login = tuple(os.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD"))
        accept = pypi_simple.ACCEPT_JSON_PREFERRED
        with pypi_simple.PyPISimple(
            address, login if any(login) else None, accept=accept
        ) as client:
            retry = Retry(
                int(os.environ.get("UV_HTTP_RETRIES", 3)),
                status_forcelist=(429, 500, 502, 503, 504),
                backoff_factor=0.25,
                raise_on_status=False,
                respect_retry_after_header=False,
            )
            client.s.mount(address, HTTPAdapter(max_retries=retry))
            client.s.verify = dict(self._index.transport).get("SSL_CERT_FILE", True)
            try:
                return client.get_project_page(dist, timeout=_timeout()).packages
            except pypi_simple.NoSuchProjectError:
                return []


def _release_of(file_name: str) -> tuple[str, Version] | None:
    """None for an egg, an installer, or a version older than PEP 440."""
    parse = parse_wheel_filename if file_name.endswith(".whl") else parse_sdist_filename
    try:
        name, version, *_ = parse(file_name)
    except ValueError:
        return None
    return name, version


def _flat(place: str) -> list[File]:
    import pypi_simple
    import requests

    path = _local_path(place)
    if path and path.is_dir():
        return [File(name, flat=True) for name in os.listdir(path)]
    if path:
        html = path.read_bytes()
    else:
        response = requests.get(place, timeout=_timeout())
        response.raise_for_status()
        html = response.content
    links = pypi_simple.RepositoryPage.from_html(html).links
    return [File(unquote(urlsplit(link.url).path).rsplit("/", 1)[-1], flat=True) for link in links]


def _local_path(place: str) -> Path | None:
    if place.startswith("file:"):
        return Path(url2pathname(urlsplit(place).path))
    return None if "://" in place else Path(place).absolute()


def _timeout() -> float:
    return float(os.environ.get("UV_HTTP_TIMEOUT", 30))
