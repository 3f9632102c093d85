"""Records which modules each preloaded module imports.

`warnings` passes over frames whose file has "importlib" and "_bootstrap" in its name. Under this
name, our frames do not change the module that an import's warning is charged to.
"""

import builtins
import contextlib
import importlib._bootstrap
import sys
from collections import defaultdict
from typing import Any, Callable, Dict, Iterator, NamedTuple, Set

Graph = NamedTuple("Graph", [("modules", Set[str]), ("needs", Dict[str, Set[str]])])
"""The preloaded modules, and for each the names that its import asked for, found or not."""


class Imports:
    def __init__(self, on_leaving: Callable[[], None]) -> None:
        """`on_leaving` is called just before another module becomes the current one."""
        self._on_leaving = on_leaving
        self._stack = [""]
        self._needs: Dict[str, Set[str]] = defaultdict(set)
        self._loaded: Set[str] = set()
        self._is_recording = False

    def current(self) -> str:
        """Return the module whose import is running, or "" if there is none."""
        return self._stack[-1]

    @contextlib.contextmanager
    def recording(self) -> Iterator[None]:
        machinery: Any = importlib._bootstrap
        self._load = machinery._find_and_load
        self._import = builtins.__import__
        # The first sees every module that is loaded. The second sees those that were there already.
        machinery._find_and_load = self._loading
        builtins.__import__ = self._importing
        self._is_recording = True
        try:
            yield
        finally:
            self._is_recording = False
            machinery._find_and_load = self._load
            if builtins.__import__ == self._importing:  # A module may have put in its own.
                builtins.__import__ = self._import

    def graph(self, visible: Set[str]) -> Graph:
        """Return the graph of the modules that are not among `visible`."""
        new = set(sys.modules) - visible
        modules = new & self._loaded
        # Some were put into sys.modules by hand. Each goes with the nearest package above it.
        for name in sorted(new - modules):
            package = name
            while package and package not in modules:
                package = package.rpartition(".")[0]
            if package:
                self._needs[package].add(name)
                modules.add(name)
        return Graph(modules, dict(self._needs))

    def _loading(self, name: str, *rest: Any, **options: Any) -> Any:
        self._needs[self.current()].add(name)
        if name in sys.modules:
            return self._load(name, *rest, **options)
        self._loaded.add(name)
        self._on_leaving()
        self._stack.append(name)
        try:
            return self._load(name, *rest, **options)
        finally:
            self._on_leaving()
            self._stack.pop()

    def _importing(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        module = self._import(name, globals, locals, fromlist, level)
        if self._is_recording:
            whole_name = getattr(module, "__name__", name) if level else name
            needs = self._needs[self.current()]
            needs.add(whole_name)
            for item in fromlist or ():
                submodule = "{}.{}".format(whole_name, item)
                if submodule in sys.modules:
                    needs.add(submodule)
        return module
