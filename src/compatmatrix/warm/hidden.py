"""Keeps the preloaded modules out of a child's sight until it imports them.

That is the moment at which a plain start would have run them. If anything that they depend on is
then not as it was in the parent, the child gives up, and the runner starts the cell plainly.
"""

import os
import sys
from importlib.machinery import ModuleSpec, PathFinder
from typing import Any, Dict, List, Set, Tuple

from .effects import DifferenceError, Effects
from .files import changed_files, file_of, is_installed
from .importlib_bootstrap import Graph
from .variables import Libraries, Variables


class Hidden:
    """A finder and loader, whose modules have run already."""

    def __init__(self, graph: Graph, effects: Effects, libraries: List[str]) -> None:
        self.libraries = libraries
        self._needs = graph.needs
        self._effects = effects
        self._compiled = Libraries(libraries)
        self._folder = os.getcwd()
        self._shown: Set[str] = set()
        self._attributes: Dict[str, Tuple[Dict[str, Any], str]] = {}
        for name in graph.modules:
            self._hide_from_package(name)
        self._modules = {name: sys.modules.pop(name) for name in graph.modules}
        self._third_party = {
            name for name in graph.modules if "site-packages" in file_of(self._modules[name])
        }

    def _hide_from_package(self, name: str) -> None:
        """`import a` does not bring `a.b` unless the package itself imports it."""
        package, _, attribute = name.rpartition(".")
        namespace = getattr(sys.modules.get(package), "__dict__", {})
        is_attribute = namespace.get(attribute) is sys.modules[name] is not None
        if is_attribute and name not in self._needs.get(package, ()):
            del namespace[attribute]
            self._attributes[name] = namespace, attribute

    def module(self, name: str) -> Any:
        return self._modules.get(name)

    def install(self, request: Dict[str, Any]) -> None:
        self._request = request
        self._variables = Variables()
        sys.meta_path.insert(0, self)

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> Any:
        # Whoever only asks where a module is gets the answer of the usual finders.
        is_import = name in self._modules and _caller() == "_find_and_load_unlocked"
        return ModuleSpec(name, self) if is_import else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, placeholder: Any) -> None:
        name = placeholder.__name__
        del sys.modules[name]
        names = self._reached_from(name)
        try:
            self._check(names)
            self._show(names)
            self._effects.replay(names, self._variables)
        except DifferenceError as difference:
            with open(self._request["difference"], "w", encoding="utf-8") as file:
                file.write("when the tests imported {}, {}".format(name, difference))
            os._exit(1)

    def _reached_from(self, first: str) -> Set[str]:
        """Return the names that a plain import of a module would now ask for."""
        names: Set[str] = set()
        waiting = [first]
        while waiting:
            name = waiting.pop()
            if name and name not in names and name not in self._shown:
                names.add(name)
                waiting += [name.rpartition(".")[0], *self._needs.get(name, ())]
        return names

    def _show(self, names: Set[str]) -> None:
        self._shown |= names
        for name in names.intersection(self._modules):
            module = sys.modules[name] = self._modules.pop(name)
            if name in self._attributes:
                namespace, attribute = self._attributes.pop(name)
                namespace.setdefault(attribute, module)

    def _check(self, names: Set[str]) -> None:
        self._check_names(names)
        if self._third_party.isdisjoint(names):
            return
        if os.getcwd() != self._folder:
            raise DifferenceError("the working folder was changed")
        for variable in self._variables.changed():
            if self._compiled.may_read(variable):
                raise DifferenceError("{} was changed".format(variable))
        for path in changed_files(self._request["files"]):
            raise DifferenceError("{} was changed".format(path))
        for package in _measured_packages() & {name.partition(".")[0] for name in names}:
            raise DifferenceError("the coverage of {} was being measured".format(package))

    def _check_names(self, names: Set[str]) -> None:
        """No name may now stand for another module: a stand-in, or a file of the project."""
        folders = [folder for folder in sys.path if not is_installed(str(folder))]
        for name in sorted(names):
            is_there = name in sys.modules
            if is_there and sys.modules[name] is not self._modules.get(name, sys.modules[name]):
                raise DifferenceError("another module stood in for {}".format(name))
            if is_there or "." in name or name in self._request["installed_first"]:
                continue
            spec = PathFinder.find_spec(name, folders)
            # A bare folder does not stand in for a package that is installed.
            if spec and (spec.origin not in (None, "namespace") or name not in self._modules):
                raise DifferenceError("the project had a module named {}".format(name))


def _caller() -> str:
    """Return the function of the import system that is asking the finders."""
    return sys._getframe(3).f_code.co_name


def _measured_packages() -> Set[str]:
    """Return the packages that coverage.py is measuring by name."""
    coverage = sys.modules.get("coverage")
    current = getattr(getattr(coverage, "Coverage", None), "current", lambda: None)()
    if current is None:
        return set()
    names = [*(current.config.source or ()), *getattr(current.config, "source_pkgs", ())]
    return {os.path.basename(name).partition(".")[0] for name in names}
