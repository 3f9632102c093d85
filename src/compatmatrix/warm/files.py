"""Where a module came from, and whether the files that an import read are still the same."""

import os
import stat
import sys
from typing import Any, List, Mapping

_OURS = os.path.dirname(os.path.dirname(os.path.dirname(__file__)))
_INSTALLED = tuple(os.path.join(top, "") for top in (sys.prefix, sys.base_prefix, _OURS))
_stat = getattr(os.stat, "__wrapped__", os.stat)  # What we look at is not what the tests use.


def file_of(module: Any) -> str:
    """Return a module's file, or "". It does not wake a module that loads itself when used."""
    try:
        return str(object.__getattribute__(module, "__dict__").get("__file__") or "")
    except AttributeError:
        return ""


def is_installed(path: str) -> bool:
    """Return whether a path is in the environment, in Python's own library or in our plugin."""
    return os.path.join(path, "").startswith(_INSTALLED)


def state_of(path: str) -> str:
    try:
        status = _stat(path)
    except OSError:
        return "absent"
    if stat.S_ISREG(status.st_mode):
        return "{} {}".format(status.st_size, status.st_mtime_ns)
    return "present"


def changed_files(states: Mapping[str, str]) -> List[str]:
    return [path for path, state in states.items() if state_of(path) != state]
