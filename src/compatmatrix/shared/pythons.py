"""The names of Pythons: `3.13`, `3.13.1`, the free-threaded `3.13t`, and `pypy3.11`."""

import re
import sys
from typing import NamedTuple

STANDARD = "standard"
FREE_THREADED = "free-threaded"
PYPY = "pypy"

_SPELLINGS = {STANDARD: "{}", FREE_THREADED: "{}t", PYPY: "pypy{}"}


class PythonName(NamedTuple):
    version: str
    """The version of the language, to the minor or the patch release."""
    kind: str = STANDARD


def parse_python(text: str) -> PythonName:
    """Split a name into its version and its kind. Any other text is taken for a version."""
    if re.match(r"pypy\d", text):
        return PythonName(text[len("pypy") :], PYPY)
    if re.fullmatch(r"\d.*t", text):
        return PythonName(text[:-1], FREE_THREADED)
    return PythonName(text)


def spell_python(version: str, kind: str) -> str:
    return _SPELLINGS[kind].format(version)


def minor_version(name: str) -> str:
    """Return "3.13" for "3.13.1t"."""
    return ".".join(parse_python(name).version.split(".")[:2])


def without_patch(name: str) -> str:
    """Return "3.13t" for "3.13.1t"."""
    return spell_python(minor_version(name), parse_python(name).kind)


def program_of(name: str) -> str:
    """Return the usual name of a Python's executable: python3.13, python3.13t or pypy3.11."""
    prefix = "" if parse_python(name).kind == PYPY else "python"
    return prefix + without_patch(name)


def is_instance(name: str, wanted: str) -> bool:
    """Return whether a Python is the wanted one, or a patch release of it."""
    version, kind = parse_python(name)
    wanted_version, wanted_kind = parse_python(wanted)
    return kind == wanted_kind and (version + ".").startswith(wanted_version + ".")


def running_python() -> str:
    """Return the name of this process's Python, with its patch release."""
    kind = STANDARD
    if sys.implementation.name == "pypy":
        kind = PYPY
    elif "free-threading" in sys.version:  # Windows has no `sys.abiflags` to say so.
        kind = FREE_THREADED
    return spell_python(".".join(map(str, sys.version_info[:3])), kind)
