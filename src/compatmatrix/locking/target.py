"""The options that make uv resolve for a cell's Python and platform."""

from compatmatrix.builds.interpreters import Interpreters
from compatmatrix.machine import other_platform
from compatmatrix.shared.pythons import STANDARD, parse_python


def target_options(interpreters: Interpreters, python: str, platform: str) -> list[str]:
    """uv can stand in for a missing CPython, but not for a free-threaded one or for PyPy."""
    if parse_python(python).kind != STANDARD or interpreters.find(python):
        options = [f"--python={interpreters.get(python).path}"]
    else:
        options = [f"--python={interpreters.host().path}", f"--python-version={python}"]
    if other := other_platform(platform):
        options.append(f"--python-platform={other.target}")
    return options
