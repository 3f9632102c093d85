"""The requirements that a project declares, and which of them hold in a cell."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import Specifier
from packaging.version import InvalidVersion, Version

from compatmatrix.builds.wheels import Wheel
from compatmatrix.config.toml_file import parse_toml, table_at
from compatmatrix.shared.conditions import normalise

_EXTRA_IN_MARKER = re.compile(r"""\bextra\s*==\s*["']([^"']+)["']""")
_SETS_A_FLOOR = (">=", ">", "~=", "==", "===")
# These hold the maintainer's tools, for which a missing bound misleads no user.
_TOOL_EXTRAS = {"dev", "develop", "doc", "docs", "lint", "test", "testing", "tests", "typing"}


class Declared(msgspec.Struct, frozen=True):
    """One requirement of the project."""

    text: str
    extra: str | None = None

    @property
    def requirement(self) -> Requirement:
        return Requirement(self.text)

    @property
    def package(self) -> str:
        return normalise(self.requirement.name)

    @property
    def floor_clause(self) -> Specifier | None:
        """The specifier that sets the lower bound, if there is one."""
        clauses = [clause for clause in self.requirement.specifier if _floor_of(clause)]
        return max(clauses, key=lambda clause: (_floor_of(clause), clause.operator), default=None)

    @property
    def floor(self) -> Version | None:
        clause = self.floor_clause
        return _floor_of(clause) if clause else None

    def marker_holds(self, markers: Mapping[str, str]) -> bool:
        marker = self.requirement.marker
        return marker is None or marker.evaluate({**markers, "extra": self.extra or ""})


def read_declared(folder: Path, wheel: Wheel) -> list[Declared]:
    """Return the project's requirements as pyproject.toml spells them, or else as its wheel does.

    The wheel has those that are dynamic, or that stand in another file.
    """
    pyproject = folder / "pyproject.toml"
    project = table_at(parse_toml(pyproject), "project") if pyproject.is_file() else {}
    dynamic = project.get("dynamic", ())
    declared = [Declared(text, extra) for extra, lines in lists_in(project) for text in lines]
    for text in wheel.dependencies():
        extra = _EXTRA_IN_MARKER.search(text)
        key = "optional-dependencies" if extra else "dependencies"
        if key in dynamic or key not in project:
            declared.append(Declared(text, normalise(extra[1]) if extra else None))
    return [one for one in dict.fromkeys(declared) if _is_valid(one.text)]


def lists_in(project: dict[str, Any]) -> Iterator[tuple[str | None, list[str]]]:
    """Yield each list of requirements in a `[project]` table, with its extra."""
    yield None, project.get("dependencies", [])
    for extra, lines in table_at(project, "optional-dependencies").items():
        yield normalise(extra), lines


def installed_extras(
    declared: Sequence[Declared], project: str, asked: Iterable[str], markers: Mapping[str, str]
) -> set[str]:
    """Return the extras that are asked for, and those that they take in, as `all` often does."""
    extras = set(map(normalise, asked))
    of_itself = [one for one in declared if one.package == project and one.marker_holds(markers)]
    while True:
        before = len(extras)
        for one in of_itself:
            if one.extra is None or one.extra in extras:
                extras.update(map(normalise, one.requirement.extras))
        if len(extras) == before:
            return extras


def is_worth_testing(declared: Declared, project: str) -> bool:
    """Return False for the project's own extras, and for a tool that has no bound."""
    if declared.package == project:
        return False
    return declared.floor is not None or declared.extra not in _TOOL_EXTRAS


def strictest(lines: Iterable[Declared]) -> Declared:
    """Return the one of a package's requirements that has the highest bound, or else the first."""
    return max(lines, key=lambda line: line.floor or Version("0.dev0"))


def _floor_of(clause: Specifier) -> Version | None:
    if clause.operator not in _SETS_A_FLOOR:
        return None
    try:
        return Version(clause.version.removesuffix(".*"))
    except InvalidVersion:  # `===` admits any text.
        return None


def _is_valid(text: str) -> bool:
    """Some backends expand placeholders such as `{root:uri}`, which are no requirement yet."""
    try:
        Requirement(text)
    except InvalidRequirement:
        return False
    return True
