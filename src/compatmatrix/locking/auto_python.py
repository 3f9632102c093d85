"""Which Python `python = "auto"` stands for."""

import datetime
from collections.abc import Sequence

from compatmatrix.builds.interpreters import Interpreters
from compatmatrix.indexes.releases import File, Release, Releases
from compatmatrix.plan.cells import AxisPackage


def auto_python(
    packages: Sequence[AxisPackage],
    releases: Releases,
    interpreters: Interpreters,
    cut_off: datetime.datetime | None,
    platform: str | None = None,
    prefer: Sequence[str] = (),
) -> str | None:
    """Return the newest installed Python that all the packages have wheels for.

    If none is installed, return the newest that uv could fetch. If there is none, return None.
    A Python in `prefer` comes before all others, if it has those wheels.
    """
    pythons = interpreters.known_versions()[::-1]

    def has_files_there(release: Release) -> bool:
        return any(release.suits(python, platform) for python in pythons)

    files_of_each = []
    for package in packages:
        found = releases.available(package.dist, package.specifier, cut_off, package.pre)
        # With none, the resolver will say why, or take a release that is pinned though yanked.
        if found:
            # The resolver passes over the releases that have dropped the platform.
            newest = next(filter(has_files_there, reversed(found)), found[-1])
            files_of_each.append(_files(newest, cut_off))

    def fits(python: str) -> bool:
        return all(
            any(file.suits(python, platform) for file in files) for files in files_of_each if files
        )

    if preferred := next(filter(fits, prefer), None):
        return preferred
    fitting = list(filter(fits, pythons))
    installed = (python for python in fitting if interpreters.find(python))
    return next(installed, fitting[0] if fitting else None)


def _files(release: Release, cut_off: datetime.datetime | None) -> list[File]:
    """Return the wheels of a release, or its sdist if it has none."""
    files = [
        file
        for file in release.files
        if cut_off is None or file.uploaded is None or file.uploaded <= cut_off
    ]
    return [file for file in files if file.name.endswith(".whl")] or files
