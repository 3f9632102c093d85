"""Gives a forked child what a new process of its cell would have of its own."""

import importlib
import os
import random
import sys
import tempfile
from typing import Any, Dict, Optional

_TOKEN_VARIABLE = "COMPATMATRIX_TREE"


def become_cell(request: Dict[str, Any], output: int, numpy_random: Any) -> None:
    """`numpy_random` is that module, if it was preloaded."""
    os.dup2(output, 1)
    os.dup2(output, 2)
    os.close(output)
    _set_variables(request["variables"])
    if sys.version_info >= (3, 8):
        sys.audit("compatmatrix.forked", os.environ.get("COMPATMATRIX_READS", ""))
    _join_tree(os.environ[_TOKEN_VARIABLE])
    sys.argv[1:] = request["arguments"]
    tempfile.tempdir = None
    random.seed()
    if numpy_random:
        numpy_random.seed()
    importlib.invalidate_caches()


def _set_variables(changes: Dict[str, Optional[str]]) -> None:
    for name, value in changes.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value


def _join_tree(token: str) -> None:
    """Write the cell's token over the parent's, in the variables that other processes can read.

    Those are the ones that the process began with. The runner finds a stray process by them.
    """
    prefix = _TOKEN_VARIABLE.encode() + b"="
    with open("/proc/self/stat", "rb") as file:
        start = int(file.read().rpartition(b")")[2].split()[47])  # Field 50 of proc(5).
    with open("/proc/self/environ", "rb") as file:
        offset = (b"\0" + file.read()).index(b"\0" + prefix)
    with open("/proc/self/mem", "r+b", buffering=0) as memory:
        memory.seek(start + offset + len(prefix))
        memory.write(token.encode())
