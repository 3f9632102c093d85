"""Which copy of a package the tests import: the installed one, or its folder in the checkout."""

import os
import sys
import sysconfig
from importlib.machinery import PathFinder
from typing import Any, Dict, Iterable, List, Mapping

_SITE_FOLDERS = sorted({sysconfig.get_path("purelib"), sysconfig.get_path("platlib")})


class InstalledFirst:
    """Finds the named top-level modules in the environment, whatever precedes it on sys.path.

    `python -m pytest` and pytest's own import modes both put the checkout first.
    """

    def __init__(self, names: Iterable[str]) -> None:
        self._names = frozenset(names)

    def install(self) -> None:
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        return PathFinder.find_spec(name, _SITE_FOLDERS) if name in self._names else None


class CheckoutFirst:
    """Imports the project from the checkout, as an editable install does.

    What only the build makes, such as a compiled module, still comes from the installed copy.
    """

    def __init__(self, checkouts: Mapping[str, str]) -> None:
        """`checkouts` has each top-level name's file or folder."""
        self._checkouts = checkouts

    def install(self) -> None:
        for folder in {os.path.dirname(path) for path in self._checkouts.values()}:
            if folder not in sys.path:
                sys.path.insert(0, folder)
        sys.meta_path.insert(sys.meta_path.index(PathFinder) + 1, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        """Find a submodule in the installed copy. Python asks only if the checkout lacks it."""
        parents = name.split(".")[:-1]
        if not parents or parents[0] not in self._checkouts:
            return None
        folders = [os.path.join(site, *parents) for site in _SITE_FOLDERS]
        return PathFinder.find_spec(name, folders)


def overlaps(path: str, checkouts: Mapping[str, str], or_holds: bool = False) -> bool:
    """Return whether `path` is in one of the checkout's packages, or with `or_holds` above one."""
    place = os.path.join(os.path.realpath(path), "")
    for package in checkouts.values():
        package = os.path.join(os.path.realpath(package), "")
        if place.startswith(package) or (or_holds and package.startswith(place)):
            return True
    return False


def measured_folders(config: Any) -> List[str]:
    """Return the folders that pytest-cov measures. It finds a package by name wherever it is."""
    plugin = config.pluginmanager.get_plugin("_cov")
    coverage = getattr(getattr(plugin, "cov_controller", None), "cov", None)
    if coverage is None:
        return []
    sources = list(coverage.config.source or ()) + getattr(coverage.config, "source_dirs", [])
    if not sources and not getattr(coverage.config, "source_pkgs", None):
        return [os.getcwd()]
    return [source for source in sources if os.path.isdir(source)]


def loaded_from_elsewhere(names: Iterable[str]) -> Dict[str, str]:
    """Return those of the named modules that were imported from outside the environment."""
    prefix = os.path.realpath(sys.prefix) + os.sep
    elsewhere = {}
    for name in names:
        file = getattr(sys.modules.get(name), "__file__", None)
        if file and not os.path.realpath(file).startswith(prefix):
            elsewhere[name] = file
    return elsewhere
