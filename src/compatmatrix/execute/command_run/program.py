"""Which file a command's first word names, and whether that is the cell's own."""

import contextlib
import os
import re
from pathlib import Path

from compatmatrix.errors import NoVerdictError
from compatmatrix.execute.launch import Launch

_PYTHON = re.compile(r"(python|pypy)[\d.]*t?")
# After `/usr/bin/env`, a script would get the cell's Python.
_NAMES_ITS_PYTHON = re.compile(rb"#! *\S*/(python|pypy)[^/\s]*\s")
_SYSTEM_FOLDERS = ("/bin", "/usr/bin", "/usr/local/bin")


def find_program(launch: Launch, name: str) -> tuple[str, str | None]:
    """Return the program's path, and a warning if it may belong to another environment.

    Raise NoVerdictError if there is none, or if it would run on another Python. A mypy of the
    user's own would check other packages than those on the cell's label.
    """
    program = launch.which(name)
    if program is None and "/" in name:
        raise NoVerdictError(f"{name} does not exist, or is not executable")
    if program is None:
        raise NoVerdictError(f"{name} is not in the cell or on PATH; add its package to `deps`")
    folder = Path(program).parent
    if "/" in name or folder == launch.environment.python.parent:
        return program, None
    if _PYTHON.fullmatch(name):
        raise NoVerdictError(f"{name} is not the cell's Python; write `python`")
    if _is_python_script(program):
        raise NoVerdictError(
            f"{name} is not in the cell, and {program} runs on another Python; "
            "add its package to `deps`, or give that path"
        )
    if str(folder) not in _SYSTEM_FOLDERS and os.path.exists(folder / "python"):
        return program, f"{name} is not in the cell, so {program} ran; is it missing from `deps`?"
    return program, None


def _is_python_script(program: str) -> bool:
    with contextlib.suppress(OSError), open(program, "rb") as file:
        return bool(_NAMES_ITS_PYTHON.match(file.readline(1024)))
    return False
