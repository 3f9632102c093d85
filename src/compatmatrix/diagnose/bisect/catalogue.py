"""A package's releases as a search sees them: which to try, and which to pass over."""

from collections.abc import Sequence

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compatmatrix.config import values
from compatmatrix.diagnose.bisect.drift import ABSENT
from compatmatrix.diagnose.bisect.pythons import has_wheels
from compatmatrix.errors import UsageError, suggestion
from compatmatrix.indexes.releases import Release


class Catalogue:
    def __init__(
        self,
        package: str,
        releases: Sequence[Release],
        python: str,
        as_of: str | None,
        auto_pythons: Sequence[str] | None = None,
    ) -> None:
        """`auto_pythons` are those that a cell with `python = "auto"` may change to."""
        self._auto_pythons = auto_pythons
        self._package = package
        self._python = python
        self._as_of = as_of
        self._releases = {release.version: release for release in releases}
        self._cut_off = values.cut_off(as_of) if as_of and as_of != values.RELEASE else None

    def named(self, text: str, flag: str) -> str:
        """Return the release with that number, or else the one that it would mean on an axis."""
        try:
            wanted = SpecifierSet(values.axis_specifier(text) or "")
            if text == values.NONE:
                raise ValueError(f"{text!r} is not a release")
        except ValueError as error:
            raise UsageError(f"{flag}: {error}") from None
        exact = []
        if text[0].isdigit() and "*" not in text:
            exact = list(SpecifierSet(f"=={text}").filter(self._releases, prereleases=True))
        if exact:
            if self._releases[exact[-1]].existed_at(self._cut_off):
                return str(exact[-1])
            raise UsageError(
                f"{flag}: {self._package} {text} was not on the index at the cell's cut-off, "
                f"{self._as_of}; name an earlier release, or move as-of later"
            )
        usable = [
            version
            for version, release in self._releases.items()
            if not (release.yanked or self._obstacle(version, pre=True))
        ]
        if found := list(wanted.filter(usable)):
            return str(found[-1])
        advice = suggestion(text, map(str, reversed(usable)), "releases")
        raise UsageError(f"{flag}: {self._package} has no release {text} for this cell; {advice}")

    def between(self, one: str, other: str) -> list[str]:
        """Return the releases to try, from `one` to `other`.

        They are in version order, since backports make date order a different one. Yanked
        releases are among them, since a user may have installed one before it was yanked.
        """
        return [version for version, why in self._inside(one, other).items() if not why]

    def passed_over(self, one: str, other: str) -> dict[str, str]:
        """Return the releases that are not tried, with the reasons. Pre-releases are left out."""
        inside = self._inside(one, other)
        return {v: why for v, why in inside.items() if why and not Version(v).is_prerelease}

    def date(self, version: str) -> str | None:
        release = self._release(version)
        return release.uploaded.date().isoformat() if release and release.uploaded else None

    def is_yanked(self, version: str) -> bool:
        release = self._release(version)
        return release is not None and release.yanked

    def is_first(self, version: str) -> bool:
        return all(other >= Version(version) for other in self._releases)

    def _release(self, version: str) -> Release | None:
        return None if version == ABSENT else self._releases.get(Version(version))

    def _inside(self, one: str, other: str) -> dict[str, str]:
        """Return each release between the two, with what keeps it from being tried, or ""."""
        if ABSENT in (one, other):
            return {}
        low, high = sorted([Version(one), Version(other)])
        pre = low.is_prerelease or high.is_prerelease
        row = sorted(version for version in self._releases if low < version < high)
        if Version(one) != low:
            row.reverse()
        return {str(version): self._obstacle(version, pre) for version in row}

    def _obstacle(self, version: Version, pre: bool) -> str:
        release = self._releases[version]
        if not release.existed_at(self._cut_off):
            return "after the cut-off"
        if self._auto_pythons:
            if not any(has_wheels(release, python) for python in self._auto_pythons):
                return f"no wheel for Python {' or '.join(self._auto_pythons)} on this platform"
        elif not release.suits(self._python):
            return f"no file for Python {self._python} on this platform"
        return "pre-release" if version.is_prerelease and not pre else ""
