"""Notes which files outside the environment the tests depend on, for the result cache."""

import os
import sys
from typing import Any, List, Sequence, Set, Tuple


class Reads:
    def __init__(self, ignored: Sequence[str]) -> None:
        system = [sys.prefix, sys.base_prefix + "/lib", "/proc", "/sys", "/dev"]
        self._ignored = tuple(os.path.join(folder, "") for folder in [*system, *ignored])
        self._read: Set[str] = set()
        self._written: Set[str] = set()
        if hasattr(sys, "addaudithook"):
            sys.addaudithook(self._audit)

    def _audit(self, event: str, arguments: Tuple[Any, ...]) -> None:
        if event == "open" and isinstance(arguments[0], (str, bytes, os.PathLike)):
            path = os.fsdecode(arguments[0])
            if not path.startswith(self._ignored):
                writes = isinstance(arguments[2], int) and arguments[2] & (os.O_WRONLY | os.O_RDWR)
                try:
                    (self._written if writes else self._read).add(os.path.abspath(path))
                except OSError:  # The test removed its own working directory.
                    return

    def paths(self) -> List[str]:
        # A module that came from bytecode never had its source opened.
        modules = [m for m in list(sys.modules.values()) if type(m) is type(sys)]
        sources = {vars(module).get("__file__") for module in modules}
        paths = (self._read | {s for s in sources if isinstance(s, str)}) - self._written
        return sorted(p for p in paths if not p.startswith(self._ignored) and ".pyc" not in p)
