"""The keys `project`, `groups` and `deps` for a suite."""

import re
from pathlib import Path
from typing import Any

import msgspec

from compatmatrix.config.groups import read_group
from compatmatrix.config.requirements import read_deps
from compatmatrix.config.uv_project import workspace_members
from compatmatrix.errors import UsageError
from compatmatrix.files import relative_path
from compatmatrix.plan.naming import requirement_name
from compatmatrix.scaffold import dependencies
from compatmatrix.scaffold.dependencies import Declared
from compatmatrix.scaffold.suite import Suite
from compatmatrix.shared.conditions import normalise

_MAIN_FILES = ("requirements.txt", "requirements/base.txt")
_THIS_FOLDER = re.compile(r"(-e\s*)?\./?(\[.*\])?")
_EXTRAS = re.compile(r"[\w./-]+\s*\[(.*?)\]")


class Packages(msgspec.Struct, frozen=True):
    project: str | None
    groups: list[str]
    own: list[str]
    """The `deps` that stand for the project's own requirements."""
    for_tests: list[str]
    """The other `deps`."""
    copied_groups: list[str]
    """The groups whose lines are in `for_tests`, since the key `groups` cannot name them."""


def packages_of(
    suite: Suite, root: Path, pyproject: dict[str, Any], declared: Declared, installs: bool
) -> Packages:
    """Return what cells install. `installs` says whether the project itself is among it."""
    lines_of = dependencies.groups_of(pyproject)
    named = []
    copied = []
    for group in dict.fromkeys(suite.groups):
        names = {requirement_name(line) for line in lines_of[group]}
        # A project that is not installed must not be asked of the index.
        names_itself = not installs and declared.name in names
        if not names_itself and _is_standard(group, lines_of[group], root):
            named.append(group)
        else:
            copied.append(group)

    extras = list(dict.fromkeys(suite.extras))
    for_tests = []
    copied_lines = [line for group in copied for line in lines_of[group]]
    for line in copied_lines + suite.deps:
        if _THIS_FOLDER.fullmatch(line) or requirement_name(line) == declared.name:
            extras += [name for name in _extras_of(line) if name not in extras]
        else:
            for_tests.append(line)
    own = []
    if not installs:
        own = list(declared.requirements) or _members(root, pyproject)
        for_tests = _lines_of_extras(extras, declared) + for_tests
    is_fully_described = installs and suite.runs_pytest and suite.names_packages
    if not declared.requirements and not is_fully_described:
        own += [f"-r {name}" for name in _MAIN_FILES if (root / name).is_file()]

    project = f".[{','.join(sorted(extras))}]" if extras else "."
    return Packages(
        project=project if installs else None,
        groups=named,
        own=own,
        for_tests=for_tests,
        copied_groups=copied,
    )


def _is_standard(group: str, lines: list[str], root: Path) -> bool:
    """Return whether the key `groups` gives all of a group, which Poetry or PDM may add to."""
    try:
        standard = read_group(group, root)
        read_deps(standard, root)
    except UsageError:
        return False
    return set(map(requirement_name, lines)) <= set(map(requirement_name, standard))


def _extras_of(line: str) -> list[str]:
    found = _EXTRAS.match(line.removeprefix("-e").strip())
    return [normalise(name.strip()) for name in found[1].split(",")] if found else []


def _lines_of_extras(extras: list[str], declared: Declared) -> list[str]:
    """Return the requirements of these extras, and of those that they name in turn."""
    wanted = list(extras)
    lines = []
    for extra in wanted:
        for line in declared.extras.get(extra, ()):
            if requirement_name(line) == declared.name:
                wanted += [name for name in _extras_of(line) if name not in wanted]
            else:
                lines.append(line)
    return lines


def _members(root: Path, pyproject: dict[str, Any]) -> list[str]:
    """Return the members of a workspace whose root is no project, all of which uv installs."""
    folders = [] if "project" in pyproject else workspace_members(root).values()
    return [f"./{Path(relative_path(folder, root)).as_posix()}" for folder in folders]
