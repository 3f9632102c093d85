"""A release, and the files that an index has of it."""

import datetime
import functools

import msgspec
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from compatmatrix.indexes.index_settings import Index
from compatmatrix.indexes.wheel_tags import fits_python
from compatmatrix.shared.pythons import parse_python


class File(msgspec.Struct, frozen=True):
    name: str
    uploaded: datetime.datetime | None = None
    yanked: bool = False
    requires_python: str | None = None
    flat: bool = False
    """It comes from find-links, which has no dates and which a cut-off does not touch."""
    address: str = ""
    sha256: str = ""
    index: Index | None = None
    """The index that lists it, whose login a download may need."""

    def suits(self, python: str, platform: str | None = None) -> bool:
        """Say whether the file can be installed under that Python, by default on this machine."""
        if not _admits(self.requires_python or "", parse_python(python).version):
            return False
        return not self.name.endswith(".whl") or fits_python(self.name, python, platform)


@functools.cache
def _admits(requires_python: str, python: str) -> bool:
    try:
        required = SpecifierSet(requires_python)
    except InvalidSpecifier:
        return True
    # A bare "3.11" may turn out to be any patch release.
    return required.contains(python) or required.contains(f"{python}.99")


class Release(msgspec.Struct, frozen=True):
    version: Version
    files: tuple[File, ...]

    @property
    def uploaded(self) -> datetime.datetime | None:
        return min((file.uploaded for file in self.files if file.uploaded), default=None)

    @property
    def yanked(self) -> bool:
        """Whether every file is yanked. Undated copies, as in a plain folder, have no say."""
        dated = [file for file in self.files if file.uploaded]
        return all(file.yanked for file in dated or self.files)

    def suits(self, python: str, platform: str | None = None) -> bool:
        return any(file.suits(python, platform) for file in self.files)

    def existed_at(self, cut_off: datetime.datetime | None) -> bool:
        if cut_off is None or any(file.flat for file in self.files):
            return True
        return self.uploaded is not None and self.uploaded <= cut_off
