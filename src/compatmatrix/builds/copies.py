"""Copies of a project to build from: the checkout stays clean, and an old build/ stays out."""

import contextlib
import shutil
from pathlib import Path

from compatmatrix.builds import version_from_git
from compatmatrix.builds.sources import Sources


def copy_of(source: Path, sources: Sources, parent: Path) -> Path:
    """Copy a project into `parent`, without its build/ folder, and return the copy."""
    copy = parent / source.name
    copy.mkdir(parents=True)
    for path in sources.stamps:
        relative = Path(path).relative_to(source)
        if relative.parts[:1] != ("build",):
            (copy / relative).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, copy / relative)
    if version_from_git.checkout_of(source) == source:
        version_from_git.attach(copy, source)
    return copy


def copy_among_neighbours(source: Path, sources: Sources, top: Path) -> Path:
    """Copy a project among links to all that is around it, for a build that reads ../README.md."""
    copy = copy_of(source, sources, top / source.parent.relative_to(source.anchor))
    for real, mirror in zip(source.parents, copy.parents, strict=False):
        for entry in real.glob("*"):
            with contextlib.suppress(OSError):  # The way down to the copy is there already.
                (mirror / entry.name).symlink_to(entry)
        if real == version_from_git.checkout_of(source):
            version_from_git.attach(mirror, real)
    return copy
