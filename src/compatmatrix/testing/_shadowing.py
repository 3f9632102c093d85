"""Keeps a folder in the checkout from standing in for an installed package under test."""

import os
import sys
import sysconfig
from importlib.machinery import PathFinder
from typing import Any, Dict, Iterable


class InstalledFirst:
    """Finds the named top-level modules in the environment, whatever precedes it on sys.path.

    `python -m pytest` and pytest's own import modes both put the checkout first.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._names = frozenset(names)
        self._folders = sorted({sysconfig.get_path("purelib"), sysconfig.get_path("platlib")})

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        return PathFinder.find_spec(name, self._folders) if name in self._names else None


def loaded_from_elsewhere(names: Iterable[str]) -> Dict[str, str]:
    """Those of the named modules that were imported from outside the environment."""
    prefix = os.path.realpath(sys.prefix) + os.sep
    files = {name: getattr(sys.modules.get(name), "__file__", None) for name in names}
    return {n: f for n, f in files.items() if f and not os.path.realpath(f).startswith(prefix)}
