"""The packages on someone's machine, from what `pip freeze`, `pip list` or the like printed."""

import re
from pathlib import Path

import msgspec
from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from compatmatrix.config.package_lists import requirement_lines
from compatmatrix.errors import UsageError
from compatmatrix.files import read_package_list
from compatmatrix.machine import marker_values
from compatmatrix.redaction import without_credentials
from compatmatrix.shared.conditions import normalise

_LOCAL_ADDRESS = re.compile(r"(\w+\+)?file:|[./~]|[A-Za-z]:[/\\]")
_FROM_A_PLACE = re.compile(r"(?P<name>[\w.-]+) @ |-e .*#egg=(?P<egg>[\w.-]+)")
_MEANT_AS_PIN = re.compile(r"[A-Za-z\d][\w.-]*(\[.*\])?\s*[<>=!~]?=")
# A list may name the interpreter and the system. Debian's virtual environments also list
# `pkg-resources==0.0.0`, which is a part of setuptools.
_NOT_PACKAGES = ("python", "platform", "pkg-resources")
_NOT_A_PIN = "is not a name==version pin; write the file with `pip freeze`"


class Freeze(msgspec.Struct):
    pins: dict[str, str] = {}
    """Normalised name to version."""
    urls: dict[str, str] = {}
    """Packages from git or a direct address."""
    skipped: list[str] = []
    """Lines that mean nothing here: prompts, prose, editable installs, options, false markers."""
    local: list[str] = []
    """The packages among `skipped` that are installed there, in a version that is not given."""


def read_freeze(path: Path, python: str | None = None) -> Freeze:
    """Read a list of packages. Markers are judged for this machine, and for `python` if given."""
    freeze = Freeze()
    first_seen: dict[str, int] = {}
    for number, line in requirement_lines(read_package_list(path)):
        try:
            requirement = _pin(line, python)
        except ValueError as error:
            shown = without_credentials(line)[:80]
            raise UsageError(f"{path}, line {number}: {shown!r} {error}") from None
        if requirement is None:
            freeze.skipped.append(without_credentials(line))
            if local := _FROM_A_PLACE.match(line):
                freeze.local.append(normalise(local["name"] or local["egg"]))
            continue
        name = normalise(requirement.name)
        value = requirement.url or next(iter(requirement.specifier)).version
        earlier = freeze.pins.get(name) or freeze.urls.get(name)
        if earlier and not _same(earlier, value):
            raise UsageError(
                f"{path}, line {number}: {name} is {without_credentials(value)} here and "
                f"{without_credentials(earlier)} on line {first_seen[name]}; keep one of them"
            )
        into = freeze.urls if requirement.url else freeze.pins
        into.setdefault(name, value)
        first_seen.setdefault(name, number)
    if not first_seen:
        raise UsageError(
            f"{path}: no name==version pin in it; write one with `pip list --format=freeze`"
        )
    return freeze


def _pin(line: str, python: str | None) -> Requirement | None:
    """Return the pin on a line, or None for a line that is left out.

    Raises ValueError where the line names a package and leaves its version in doubt.
    """
    address = line.partition("@")[2].strip()
    if line.startswith("-") or _LOCAL_ADDRESS.match(line) or _LOCAL_ADDRESS.match(address):
        return None
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        if _is_damaged_pin(line):
            raise ValueError(_NOT_A_PIN) from None
        return None
    if normalise(requirement.name) in _NOT_PACKAGES:
        return None
    if requirement.url and "://" not in requirement.url:  # A prompt, such as `me@box:~$`.
        return None
    markers = marker_values(python) if python else {}
    if requirement.marker and not requirement.marker.evaluate(markers):
        return None
    if not (requirement.url or _is_exact(requirement)):
        raise ValueError(_NOT_A_PIN)
    return requirement


def _is_damaged_pin(line: str) -> bool:
    """Tell a mistyped pin from a version such as Ubuntu's `0.23ubuntu1`, which no index has."""
    return bool(_MEANT_AS_PIN.match(line)) and not re.fullmatch(r"[\w.-]+==\d[\w.+~-]*", line)


def _is_exact(requirement: Requirement) -> bool:
    if len(requirement.specifier) != 1:
        return False
    (only,) = requirement.specifier
    return only.operator in ("==", "===") and bool(only.version) and "*" not in only.version


def _same(one: str, other: str) -> bool:
    try:
        return Version(one) == Version(other)
    except InvalidVersion:
        return one == other
