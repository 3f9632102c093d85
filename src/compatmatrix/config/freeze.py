"""What `pip freeze` or `uv pip freeze` printed on someone's machine."""

import re
from pathlib import Path

import msgspec
from packaging.requirements import InvalidRequirement, Requirement
from packaging.version import InvalidVersion, Version

from compatmatrix.config.requirements import logical_lines
from compatmatrix.errors import UsageError
from compatmatrix.files import read_text
from compatmatrix.redaction import without_credentials
from compatmatrix.testing._conditions import normalise

_LOCAL_ADDRESS = re.compile(r"(\w+\+)?file:|[./~]|[A-Za-z]:[/\\]")
# uv says this on standard error, which is often saved along with the pins.
_BANNER = re.compile(r"Using Python \S+ environment at")


class Freeze(msgspec.Struct):
    pins: dict[str, str] = {}
    """Normalised name to version."""
    urls: dict[str, str] = {}
    """Packages from git or a direct address."""
    skipped: list[str] = []
    """Lines that mean nothing here: editable installs, local files, options, false markers."""


def read_freeze(path: Path, python: str | None = None) -> Freeze:
    """Markers are judged for this machine, and for `python` if that is given."""
    freeze, first_seen = Freeze(), dict[str, int]()
    for number, line in logical_lines(read_text(path)):
        try:
            found = None if _BANNER.match(line) else _entry(freeze, line, python)
        except ValueError as error:
            shown = without_credentials(line)[:80]
            raise UsageError(f"{path}, line {number}: {shown!r} {error}") from None
        if found:
            name, into, value = found
            earlier = freeze.pins.get(name) or freeze.urls.get(name)
            if earlier and not _same(earlier, value):
                raise UsageError(
                    f"{path}, line {number}: {name} is {without_credentials(value)} here and "
                    f"{without_credentials(earlier)} on line {first_seen[name]}; keep one of them"
                )
            into.setdefault(name, value)
            first_seen.setdefault(name, number)
    if not first_seen:
        raise UsageError(
            f"{path}: no name==version pin in it; write one with `pip list --format=freeze`"
        )
    return freeze


def _entry(freeze: Freeze, line: str, python: str | None) -> tuple[str, dict[str, str], str] | None:
    """A name, where it belongs and its value; None for a line that is skipped."""
    address = line.partition("@")[2].strip()
    if line.startswith("-") or _LOCAL_ADDRESS.match(line) or _LOCAL_ADDRESS.match(address):
        freeze.skipped.append(without_credentials(line))
        return None
    advice = "is not a name==version pin; write the file with `pip freeze`"
    try:
        requirement = Requirement(line)
    except InvalidRequirement:
        raise ValueError(advice) from None
    if requirement.marker and not requirement.marker.evaluate(_markers(python)):
        freeze.skipped.append(without_credentials(line))
        return None
    name, specifiers = normalise(requirement.name), list(requirement.specifier)
    if requirement.url:
        return name, freeze.urls, requirement.url
    if len(specifiers) != 1 or specifiers[0].operator not in ("==", "==="):
        raise ValueError(advice)
    if "*" in specifiers[0].version or not specifiers[0].version:
        raise ValueError(advice)
    return name, freeze.pins, specifiers[0].version


def _markers(python: str | None) -> dict[str, str]:
    if python is None:
        return {}
    return {"python_version": ".".join(python.split(".")[:2]), "python_full_version": python}


def _same(one: str, other: str) -> bool:
    try:
        return Version(one) == Version(other)
    except InvalidVersion:
        return one == other
