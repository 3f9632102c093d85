"""Which Python `python = "auto"` stands for."""

import datetime
from collections.abc import Sequence

from compatmatrix.builds.interpreters import Interpreters
from compatmatrix.indexes.releases import File, Releases
from compatmatrix.plan.cells import AxisPackage


def auto_python(
    packages: Sequence[AxisPackage],
    releases: Releases,
    interpreters: Interpreters,
    cut_off: datetime.datetime | None,
) -> str | None:
    """Return the newest installed Python that all the packages have wheels for.

    If none is installed, return the newest that uv could fetch. If there is none, return None.
    """
    files_of_each = [_files(package, releases, cut_off) for package in packages]
    fitting = [
        python
        for python in reversed(interpreters.known_versions())
        if all(any(file.suits(python) for file in files) for files in files_of_each if files)
    ]
    installed = (python for python in fitting if interpreters.find(python))
    return next(installed, fitting[0] if fitting else None)


def _files(
    package: AxisPackage, releases: Releases, cut_off: datetime.datetime | None
) -> list[File]:
    """Return the wheels of the release that a package stands for, or its sdist if it has none."""
    found = releases.available(package.dist, package.specifier, cut_off, package.pre)
    if not found:
        return []  # The resolver will say why, or take a release that is pinned though yanked.
    files = [
        file
        for file in found[-1].files
        if cut_off is None or file.uploaded is None or file.uploaded <= cut_off
    ]
    return [file for file in files if file.name.endswith(".whl")] or files
