"""Paths as results have them."""

import os


def from_root(path: str, root: str) -> str:
    """Return the way from `root` to `path`, or on another drive of Windows the path itself."""
    try:
        way = os.path.relpath(path, root)  # noqa: TID251
    except ValueError:
        way = os.path.abspath(path)
    return way.replace(os.sep, "/")
