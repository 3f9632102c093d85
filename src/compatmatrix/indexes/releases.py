"""Which releases of a package exist, read from the same places that uv installs from."""

import datetime
import re
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import msgspec
from packaging.specifiers import SpecifierSet
from packaging.utils import parse_sdist_filename, parse_wheel_filename
from packaging.version import Version

from compatmatrix.errors import NoVerdictError, UnknownPackageError
from compatmatrix.indexes.index_options import IndexTable, index_in
from compatmatrix.indexes.index_settings import NO_CUT_OFF, Index
from compatmatrix.indexes.release_files import File, Release
from compatmatrix.indexes.uv import Reply, Uv
from compatmatrix.once import Once
from compatmatrix.redaction import without_credentials

__all__ = ["File", "Release", "Releases"]


class _Listing(msgspec.Struct, frozen=True):
    releases: list[Release]
    cut_off: datetime.datetime | None
    """The one that uv's settings give to this package or its index in particular."""


class Releases:
    def __init__(self, uv: Uv, source_of: Callable[[str], IndexTable | None]) -> None:
        """`source_of` gives the index that a package's entry in [tool.uv.sources] names."""
        from compatmatrix.indexes.index_client import IndexClient

        self._uv = uv
        self._source_of = source_of
        self._client = IndexClient(uv)
        self._once = Once()

    def of(self, dist: str) -> list[Release]:
        """Return every release, oldest first, with yanked ones and pre-releases."""
        return self._listing(dist).releases

    def available(
        self, dist: str, specifier: str, cut_off: datetime.datetime | None, pre: bool = False
    ) -> list[Release]:
        """Return the releases that uv could pick. `cut_off` takes the place of `exclude-newer`."""
        cut_off = self._listing(dist).cut_off or cut_off or self._uv.index.cut_off
        if cut_off == NO_CUT_OFF:
            cut_off = None
        wanted = SpecifierSet(specifier)
        pre = pre or bool(wanted.prereleases)
        found = [r for r in self.of(dist) if wanted.contains(r.version, prereleases=pre)]
        # Leaving one out would silently make a smaller matrix.
        undated = [r for r in found if not r.uploaded and not r.existed_at(cut_off)]
        if undated:
            what = dist if len(undated) == len(self.of(dist)) else f"{dist} {undated[-1].version}"
            raise NoVerdictError(
                f"the index gives no upload times for {what}, so a cut-off date cannot be applied; "
                "use an index that does, or remove as-of and uv's exclude-newer"
            )
        return [release for release in found if not release.yanked and release.existed_at(cut_off)]

    def places_of(self, dist: str) -> list[Index]:
        """Return the find-links and then the indexes in which uv looks for a package."""
        settings = self._uv.index
        if source := self._source_of(dist):
            return [self._index_named_by(source)]
        indexes = settings.searched()
        if settings.torch_backend and indexes:
            indexes = self._torch_indexes(dist) or indexes
        return [*settings.find_links, *indexes]

    def _listing(self, dist: str) -> _Listing:
        return self._once.get(dist, lambda: self._read(dist))

    def _read(self, dist: str) -> _Listing:
        answers = self._ask_each_place(dist)
        by_version: dict[Version, list[File]] = {}
        for files in answers.values():
            for file in files:
                if version := _version_of(file.name, dist):
                    by_version.setdefault(version, []).append(file)
        if not by_version:
            raise UnknownPackageError(
                f"the index has no package named {dist}; check its spelling, and that the index "
                "does not answer with a login page"
            )
        releases = [Release(version, tuple(by_version[version])) for version in sorted(by_version)]
        cut_offs = [self._uv.index.package_cut_offs.get(dist)]
        cut_offs += [index.cut_off for index in answers]
        return _Listing(releases, next(filter(None, cut_offs), None))

    def _ask_each_place(self, dist: str) -> dict[Index, list[File]]:
        from pypi_simple import UnsupportedRepoVersionError

        from compatmatrix.indexes.index_pages import ForbiddenError, files_of

        settings = self._uv.index
        answers: dict[Index, list[File]] = {}
        refusal = None
        for index in self.places_of(dist):
            try:
                files = files_of(dist, index, self._client)
            except ForbiddenError as error:
                refusal = self._failure(dist, index, error)
                if self._uv_looks_further(dist, index):
                    continue
                raise refusal from None
            except (OSError, ValueError, UnsupportedRepoVersionError) as error:
                raise self._failure(dist, index, error) from None
            if files is None:
                continue
            if index.flat and not any(_version_of(file.name, dist) for file in files):
                continue
            answers[index] = files
            if settings.first_index_only and index not in settings.find_links:
                break
        if refusal and not answers:
            raise refusal
        return answers

    def _failure(self, dist: str, index: Index, error: Exception) -> NoVerdictError:
        reason = " ".join(str(error).split())[:500]
        place = index.path or without_credentials(index.address)
        message = f"could not list the releases of {dist} at {place}: {reason}"
        return NoVerdictError(self._uv.redact(message))

    def _index_named_by(self, source: IndexTable) -> Index:
        for index in self._uv.index.indexes:
            if index.name == source["name"]:
                return index
        if "url" not in source:
            raise NoVerdictError(
                f"a source names the index {source['name']!r}, and none is so named"
            )
        return index_in(source)

    def _uv_looks_further(self, dist: str, refusing: Index) -> bool:
        """Say whether uv takes this index's 403 to mean that it lacks the package."""
        reply = self._try(dist, "--emit-index-annotation")
        taken_from = {place.rstrip("/") for place in re.findall(r"# from (\S+)", reply.output)}
        address = without_credentials(refusing.address).rstrip("/")
        return not reply.is_outside_fault and address not in map(without_credentials, taken_from)

    def _torch_indexes(self, dist: str) -> list[Index]:
        """Return the indexes that `torch-backend` picks. Offline, uv logs what it would ask for."""
        log = self._try(dist, "--offline", "--no-cache", "--verbose").output
        asked = re.findall(rf"request for: (\S+)/{re.escape(dist)}/$", log, re.MULTILINE)
        searched = self._uv.index.searched()
        usual = {without_credentials(index.address).rstrip("/") for index in searched}
        picked = [address for address in asked if without_credentials(address) not in usual]
        return [Index(address) for address in dict.fromkeys(picked)]

    def _try(self, dist: str, *options: str) -> Reply:
        with tempfile.TemporaryDirectory(prefix="compatmatrix-") as folder:
            wanted = Path(folder, "in.txt")
            wanted.write_text(dist, encoding="utf-8")
            output = f"--output-file={Path(folder, 'out.txt')}"
            python = f"--python={sys.executable}"
            return self._uv.pip(["compile", wanted, output, python, "--no-deps", *options])


def _version_of(file_name: str, dist: str) -> Version | None:
    """Return the version in the name of a package's wheel or sdist.

    Another package's file, an egg, an installer and a version older than PEP 440 give None.
    """
    parse = parse_wheel_filename if file_name.endswith(".whl") else parse_sdist_filename
    try:
        name, version, *_ = parse(file_name)
    except ValueError:
        return None
    return version if name == dist else None
