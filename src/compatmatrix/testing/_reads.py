"""Notes which files outside the environment the tests depend on, for the result cache."""

import json
import os
import sys
from typing import Any, List, Sequence, Set, Tuple

_PATHS = (str, bytes, os.PathLike)


class Reads:
    def __init__(self, ignored: Sequence[str]) -> None:
        system = [sys.prefix, sys.base_prefix + "/lib", "/proc", "/sys", "/dev"]
        self._ignored = tuple(os.path.join(folder, "") for folder in [*system, *ignored])
        self._root = os.path.join(os.getcwd(), "")
        self._read: Set[str] = set()
        self._written: Set[str] = set()
        if hasattr(sys, "addaudithook"):
            sys.addaudithook(self._audit)

    def _audit(self, event: str, arguments: Tuple[Any, ...]) -> None:
        if event in ("os.listdir", "os.scandir") and isinstance(arguments[0], _PATHS):
            self._listed(os.fsdecode(arguments[0]))
        elif event == "open" and isinstance(arguments[0], _PATHS):
            path = os.fsdecode(arguments[0])
            if not path.startswith(self._ignored):
                writes = isinstance(arguments[2], int) and arguments[2] & (os.O_WRONLY | os.O_RDWR)
                try:
                    (self._written if writes else self._read).add(os.path.abspath(path))
                except OSError:  # The test removed its own working directory.
                    return

    def _listed(self, name: str) -> None:
        """A new file there may be a new test case. What is in the root is watched already, and
        pytest itself lists the folders above it."""
        folder = os.path.join(os.path.normpath(os.path.join(self._root, name)), "")
        if not folder.startswith(self._root) and not self._root.startswith(folder):
            self._read.add(folder)

    def paths(self) -> List[str]:
        # A module that came from bytecode never had its source opened.
        modules = [m for m in list(sys.modules.values()) if type(m) is type(sys)]
        sources = {vars(module).get("__file__") for module in modules}
        paths = (self._read | {s for s in sources if isinstance(s, str)}) - self._written
        return sorted(p for p in paths if not p.startswith(self._ignored) and ".pyc" not in p)


with open(os.environ["COMPATMATRIX_READS"], encoding="utf-8") as _file:
    _orders = json.load(_file)
_report = os.path.join(_orders["reports"], str(os.getpid()))
open(_report, "w").close()  # It stays empty if the process crashes.
_reads = Reads(_orders["not_inputs"])


def pytest_unconfigure() -> None:
    with open(_report, "w", encoding="utf-8") as file:
        json.dump(_reads.paths(), file)
