"""What a project and its tests need, wherever it is declared."""

import contextlib
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from compatmatrix.config.requirements import read_deps
from compatmatrix.errors import UsageError
from compatmatrix.scaffold.layout import lookup
from compatmatrix.shared.conditions import normalise

_TEST_NAMES = ("test", "tests", "testing")
_DEV_NAMES = ("dev", "develop", "development")
_FILES = (
    "requirements-{}.txt",
    "requirements_{}.txt",
    "{}-requirements.txt",
    "{}_requirements.txt",
    "requirements/{}.txt",
    "{}/requirements.txt",
)


class Declared(msgspec.Struct, frozen=True):
    requires_python: str
    requirements: list[str]
    extras: dict[str, list[str]]
    name: str | None = None


class TestNeeds(msgspec.Struct, frozen=True):
    extras: list[str]
    groups: list[str]
    files: list[str]
    are_for_tests: bool
    """False if they are for development as a whole."""


def from_metadata(name: str, requires: Iterable[str]) -> Declared:
    """Return what a built wheel requires, so that every build backend speaks for itself."""
    python = ""
    plain = []
    extras: dict[str, list[str]] = {}
    for line in requires:
        if re.match(r"python($|[<>=!~])", line):
            python = line.removeprefix("python")
        elif extra := re.search(r"""extra\s*==\s*["']([^"']+)""", line):
            extras.setdefault(normalise(extra[1]), []).append(line)
        else:
            plain.append(line)
    return Declared(python, plain, extras, normalise(name))


def from_pyproject(pyproject: Mapping[str, Any]) -> Declared:
    project = pyproject.get("project", {})
    poetry = dict(lookup(pyproject, "tool", "poetry", "dependencies") or {})
    python = poetry_specifier(poetry.pop("python", "*"))
    name = project.get("name") or lookup(pyproject, "tool", "poetry", "name")
    extras = project.get("optional-dependencies", {})
    return Declared(
        requires_python=project.get("requires-python", python),
        requirements=project.get("dependencies") or list(_poetry_lines(poetry)),
        extras={normalise(extra): lines for extra, lines in extras.items()},
        name=normalise(name) if name else None,
    )


def groups_of(pyproject: Mapping[str, Any]) -> dict[str, list[str]]:
    """Return the standard dependency groups, and the older ones of Poetry, PDM and uv."""
    written = pyproject.get("dependency-groups", {})
    standard = {normalise(name): entries for name, entries in written.items()}

    def expand(name: str, trail: tuple[str, ...]) -> Iterator[str]:
        if name in trail or name not in standard:
            fault = "includes itself" if name in trail else "is included, but does not exist"
            raise UsageError(f"pyproject.toml: the dependency group {name!r} {fault}")
        for entry in standard[name]:
            if isinstance(entry, str):
                yield entry
            else:
                yield from expand(normalise(entry.get("include-group", "")), (*trail, name))

    tool = pyproject.get("tool", {})
    found = [(name, list(expand(name, ()))) for name in standard]
    found += (lookup(tool, "pdm", "dev-dependencies") or {}).items()
    found += [("dev", lookup(tool, "uv", "dev-dependencies") or [])]
    found += [("dev", list(_poetry_lines(lookup(tool, "poetry", "dev-dependencies") or {})))]
    for name, group in (lookup(tool, "poetry", "group") or {}).items():
        found.append((name, list(_poetry_lines(group.get("dependencies", {})))))
    groups: dict[str, list[str]] = {}
    for name, lines in found:
        if lines:
            groups.setdefault(normalise(name), []).extend(lines)
    return groups


def needs_of_tests(root: Path, extras: Iterable[str], groups: Iterable[str]) -> TestNeeds:
    """Return the extras, groups and files that are named for tests.

    Those named for development often hold much more, so they are taken only if there are none.
    """
    for names in (_TEST_NAMES, _DEV_NAMES):
        files = [pattern.format(name) for name in names for pattern in _FILES]
        needs = TestNeeds(
            [name for name in extras if name in names],
            [name for name in groups if name in names],
            [name for name in files if (root / name).is_file()],
            are_for_tests=names == _TEST_NAMES,
        )
        if needs.extras or needs.groups or needs.files:
            break
    return needs


def requirement_lines(deps: Iterable[str], root: Path) -> list[str]:
    """Return the requirements that `deps` lines lead to, passing over a line that is not valid."""
    lines = []
    for line in deps:
        with contextlib.suppress(UsageError):
            lines += read_deps([line], root).requirements
    return lines


def poetry_specifier(constraint: str) -> str:
    """Return Poetry's constraint in the form of PEP 440.

    That form has no "or", so the last of several alternatives is taken.
    """
    last_alternative = constraint.split("|")[-1]
    clauses = []
    for sign, version in re.findall(r"([\^~<>=!]*)\s*(\d[\w.*+!]*)", last_alternative):
        if sign in ("^", "~"):
            clauses.append(f">={version},<{_upper_bound(sign, version)}")
        elif sign in ("", "="):
            clauses.append(f"=={version}")
        else:
            clauses.append(f"{sign}{version}")
    return ",".join(clauses)


def _upper_bound(sign: str, version: str) -> str:
    """Return the first version that `^version` or `~version` excludes."""
    release = re.split(r"[^\d.]", version)[0]
    parts = [int(digits) for digits in re.findall(r"\d+", release)]
    raised = len(parts) - 1
    if sign == "~":
        raised = min(1, raised)
    elif any(parts):
        raised = next(at for at, part in enumerate(parts) if part)
    bound = [*parts[:raised], parts[raised] + 1]
    return ".".join(map(str, bound))


def _poetry_lines(table: Mapping[str, Any]) -> Iterator[str]:
    """Yield a requirement for each entry of a table of Poetry's that is not optional."""
    for name, given in table.items():
        entries = given if isinstance(given, list) else [given]
        for entry in entries:
            if isinstance(entry, str):
                yield _poetry_line(name, {"version": entry})
            elif not entry.get("optional"):
                yield _poetry_line(name, entry)


def _poetry_line(name: str, entry: Mapping[str, Any]) -> str:
    line = name
    if entry.get("extras"):
        line += f"[{','.join(entry['extras'])}]"
    if "git" in entry:
        line += f" @ git+{entry['git']}"
        if revision := entry.get("rev") or entry.get("tag") or entry.get("branch"):
            line += f"@{revision}"
    elif place := entry.get("url") or entry.get("path"):
        line += f" @ {place}"
    else:
        line += poetry_specifier(entry.get("version", "*"))
    if markers := _poetry_markers(entry):
        line += f" ; {' and '.join(markers)}"
    return line


def _poetry_markers(entry: Mapping[str, Any]) -> list[str]:
    pythons = re.findall(r"([<>=!~]+)([^,]+)", poetry_specifier(entry.get("python", "*")))
    markers = [f"python_version {sign} '{version}'" for sign, version in pythons]
    if "markers" in entry:
        markers.append(f"({entry['markers']})")
    if "platform" in entry:
        markers.append(f"sys_platform == '{entry['platform']}'")
    return markers
