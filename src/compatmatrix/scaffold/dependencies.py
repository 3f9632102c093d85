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
    """From `Wheel.requires`, so that every build backend speaks for itself."""
    python, plain, extras = "", [], dict[str, list[str]]()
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
    return Declared(
        project.get("requires-python", python),
        project.get("dependencies") or list(_poetry_lines(poetry)),
        {normalise(n): lines for n, lines in project.get("optional-dependencies", {}).items()},
        normalise(name) if name else None,
    )


def groups_of(pyproject: Mapping[str, Any]) -> dict[str, list[str]]:
    """Standard dependency groups, and the older ones of Poetry, PDM and uv."""
    standard = {normalise(n): g for n, g in pyproject.get("dependency-groups", {}).items()}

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
    """Whatever is named for tests; failing that, for development, which often holds much more."""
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
    """As PEP 440, which has no "or": of alternatives, the last is taken."""
    clauses = []
    for sign, version in re.findall(r"([\^~<>=!]*)\s*(\d[\w.*+!]*)", constraint.split("|")[-1]):
        parts = [int(n) for n in re.findall(r"\d+", re.split(r"[^\d.]", version)[0])]
        if sign == "^":
            last = next((n for n, part in enumerate(parts) if part), len(parts) - 1)
        elif sign == "~":
            last = min(1, len(parts) - 1)
        else:
            clauses.append(f"{'==' if sign in ('', '=') else sign}{version}")
            continue
        clauses.append(f">={version},<{'.'.join(map(str, [*parts[:last], parts[last] + 1]))}")
    return ",".join(clauses)


def _poetry_lines(table: Mapping[str, Any]) -> Iterator[str]:
    for name, given in table.items():
        for entry in given if isinstance(given, list) else [given]:
            entry = {"version": entry} if isinstance(entry, str) else entry
            extras = f"[{','.join(entry['extras'])}]" if entry.get("extras") else ""
            what = poetry_specifier(entry.get("version", "*"))
            if "git" in entry:
                ref = entry.get("rev") or entry.get("tag") or entry.get("branch")
                what = f" @ git+{entry['git']}" + (f"@{ref}" if ref else "")
            elif place := entry.get("url") or entry.get("path"):
                what = f" @ {place}"
            pythons = re.findall(r"([<>=!~]+)([^,]+)", poetry_specifier(entry.get("python", "*")))
            markers = [f"python_version {sign} '{version}'" for sign, version in pythons]
            markers += [f"({entry['markers']})"] if "markers" in entry else []
            markers += [f"sys_platform == '{entry['platform']}'"] if "platform" in entry else []
            if not entry.get("optional"):
                yield f"{name}{extras}{what}" + (f" ; {' and '.join(markers)}" if markers else "")
