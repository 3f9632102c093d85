"""The machine that compatmatrix runs on, and the other platforms that it can lock for."""

import platform
import sys
from typing import NamedTuple

from compatmatrix.errors import UsageError
from compatmatrix.shared.pythons import PYPY, minor_version, parse_python


class Platform(NamedTuple):
    target: str
    """Its name in uv's `--python-platform`."""
    system: str
    machine: str
    """These two are as Python's `platform` module gives them there."""


PLATFORMS = {
    "linux-x86_64": Platform("x86_64-unknown-linux-gnu", "Linux", "x86_64"),
    "linux-aarch64": Platform("aarch64-unknown-linux-gnu", "Linux", "aarch64"),
    "darwin-arm64": Platform("aarch64-apple-darwin", "Darwin", "arm64"),
    "darwin-x86_64": Platform("x86_64-apple-darwin", "Darwin", "x86_64"),
    "win32-x86_64": Platform("x86_64-pc-windows-msvc", "Windows", "AMD64"),
    "win32-arm64": Platform("aarch64-pc-windows-msvc", "Windows", "ARM64"),
}
_UV_ALIASES = {"linux": "linux-x86_64", "macos": "darwin-arm64", "windows": "win32-x86_64"}


def platform_name() -> str:
    """Return the name under which this machine's locks are kept, such as `linux-x86_64`."""
    machine = platform.machine().lower()
    return f"{sys.platform}-{'x86_64' if machine == 'amd64' else machine}"


def platform_named(text: str) -> str:
    """Return the name of a platform's locks, from that name or from one of uv's for it."""
    names = {name: name for name in [*PLATFORMS, platform_name()]}
    names |= _UV_ALIASES
    names |= {known.target: name for name, known in PLATFORMS.items()}
    if text.lower() not in names:
        raise UsageError(f"--platform: {text!r} is not one of {', '.join(PLATFORMS)}")
    return names[text.lower()]


def other_platform(name: str | None) -> Platform | None:
    """Return the platform of that name, or None if it is this machine's."""
    return None if name in (None, platform_name()) else PLATFORMS.get(name or "")


def system_of(name: str) -> str:
    """Return a platform's `sys.platform`, which conditions call `platform`."""
    return name.partition("-")[0]


def marker_values(python: str, platform: str | None = None) -> dict[str, str]:
    """Return what markers see under a Python and on a platform, where it may differ from here."""
    version, kind = parse_python(python)
    values = {
        "python_version": minor_version(python),
        "python_full_version": version,
        "implementation_name": "pypy" if kind == PYPY else "cpython",
        "platform_python_implementation": "PyPy" if kind == PYPY else "CPython",
    }
    if platform and (other := other_platform(platform)):
        values |= {
            "sys_platform": system_of(platform),
            "os_name": "nt" if other.system == "Windows" else "posix",
            "platform_system": other.system,
            "platform_machine": other.machine,
            "platform_release": "",
            "platform_version": "",
        }
    return values
