"""Whether a wheel's name lets it run under a given Python, on this machine or another."""

import functools
import os
import re

from packaging import tags
from packaging.utils import parse_wheel_filename

from compatmatrix.machine import Platform, other_platform
from compatmatrix.shared.pythons import FREE_THREADED, PYPY, minor_version, parse_python

# What uv assumes of another machine: glibc 2.28, and macOS 13 unless the variable names another.
_NEWEST_GLIBC_MINOR = 28
_MACOS_VARIABLE = "MACOSX_DEPLOYMENT_TARGET"
_MACOS = "13.0"


def fits_python(wheel_name: str, python: str, platform: str | None = None) -> bool:
    """`platform` is by default this machine's."""
    wheel_tags = _tags_of(wheel_name)
    version = minor_version(python)
    kind = parse_python(python).kind
    platforms = _platform_tags(other_platform(platform), os.environ.get(_MACOS_VARIABLE, ""))
    if kind == PYPY:
        # The rest of its ABI tag depends on the release of PyPy, which a cell does not name.
        interpreter = f"pp{version.replace('.', '')}"
        if any(tag.interpreter == interpreter and tag.platform in platforms for tag in wheel_tags):
            return True
    return not _supported(version, kind, platforms).isdisjoint(wheel_tags)


@functools.cache
def _tags_of(wheel_name: str) -> frozenset[tags.Tag]:
    """`python = "auto"` asks about each wheel once for every Python."""
    return parse_wheel_filename(wheel_name)[-1]


@functools.cache
def _supported(minor: str, kind: str, platforms: tuple[str, ...]) -> frozenset[tags.Tag]:
    version = tuple(map(int, minor.split(".")))
    if kind == PYPY:
        return frozenset(tags.compatible_tags(version, "pp3", platforms))
    name = f"cp{minor.replace('.', '')}"
    abi = name
    if kind == FREE_THREADED:
        abi += "t"
    elif version < (3, 8):
        abi += "m"
    of_cpython = tags.cpython_tags(version, [abi], platforms)
    return frozenset([*of_cpython, *tags.compatible_tags(version, name, platforms)])


@functools.cache
def _platform_tags(other: Platform | None, macos: str) -> tuple[str, ...]:
    if other is None:
        return tuple(tags.platform_tags())
    if other.system == "Windows":
        return (f"win_{other.machine.lower()}",)
    if other.system == "Darwin":
        if not re.fullmatch(r"\d+(\.\d+)*", macos):
            macos = _MACOS
        major, minor, *_ = map(int, f"{macos}.0".split("."))
        return tuple(tags.mac_platforms((major, minor), other.machine))
    systems = [f"manylinux_2_{minor}" for minor in range(5, _NEWEST_GLIBC_MINOR + 1)]
    systems += ["manylinux1", "manylinux2010", "manylinux2014", "linux"]
    return tuple(f"{system}_{other.machine}" for system in systems)
