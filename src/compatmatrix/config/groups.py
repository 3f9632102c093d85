"""The `groups` key: dependency groups (PEP 735) of a pyproject.toml, as requirement lines."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from compatmatrix.config.toml_file import parse_toml, table_at
from compatmatrix.errors import UsageError, suggestion
from compatmatrix.shared.conditions import normalise

if TYPE_CHECKING:
    from packaging.dependency_groups import DependencyGroupResolver


def read_group(name: str, folder: Path) -> list[str]:
    """Return the requirements of one group of the project in `folder`, and of those it includes."""
    from packaging.dependency_groups import DependencyGroupResolver

    path = folder / "pyproject.toml"
    if not path.is_file():
        raise UsageError(f"the group {name!r} needs a pyproject.toml, and {folder} has none")
    pyproject = parse_toml(path)
    groups = _declared_groups(pyproject)
    if normalise(name) not in map(normalise, groups):
        advice = suggestion(name, groups, "groups")
        raise UsageError(f"{path} has no dependency group {name!r}; {advice}")
    settings = table_at(pyproject, "tool", "uv", "dependency-groups")
    pythons = {
        normalise(group): str(table_at(settings, group).get("requires-python", ""))
        for group in settings
    }
    try:
        resolver = DependencyGroupResolver(groups)
        resolver.resolve(name)  # This finds cycles and malformed entries.
        return list(_lines(resolver, name, pythons, markers=[]))
    except* (ValueError, LookupError, TypeError) as errors:
        reason = str(errors.exceptions[0]).splitlines()[0]
        raise UsageError(f"{path}: the group {name!r} is not valid: {reason}") from None


def _declared_groups(pyproject: dict[str, Any]) -> dict[str, Any]:
    """Return the groups by name. As in uv, the older `dev-dependencies` are part of `dev`."""
    groups = dict(table_at(pyproject, "dependency-groups"))
    older = table_at(pyproject, "tool", "uv").get("dev-dependencies")
    dev = groups.get("dev", [])
    if isinstance(older, list) and isinstance(dev, list):
        groups["dev"] = dev + older
    return groups


def _lines(
    resolver: "DependencyGroupResolver", name: str, pythons: dict[str, str], markers: list[str]
) -> Iterator[str]:
    """Yield a group's requirements. As in uv, a group's `requires-python` becomes their marker."""
    from packaging.dependency_groups import DependencyGroupInclude
    from packaging.specifiers import SpecifierSet

    clauses = sorted(SpecifierSet(pythons.get(normalise(name), "")), key=str)
    markers = markers + [f"python_full_version {c.operator} '{c.version}'" for c in clauses]
    for entry in resolver.lookup(name):
        if isinstance(entry, DependencyGroupInclude):
            yield from _lines(resolver, entry.include_group, pythons, markers)
        elif markers:
            requirement, _, own = str(entry).partition("; ")
            conditions = [f"({own})", *markers] if own else markers
            yield f"{requirement.strip()} ; {' and '.join(conditions)}"
        else:
            yield str(entry)
