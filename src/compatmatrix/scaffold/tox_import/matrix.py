"""Translated environments as a matrix: axes where they form a full product, else explicit cells."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec
from packaging.requirements import InvalidRequirement, Requirement

from compatmatrix.config.groups import read_group
from compatmatrix.config.models import ExplicitCell, Matrix
from compatmatrix.plan.naming import requirement_name
from compatmatrix.scaffold.draft import MATRIX_NAME
from compatmatrix.shared.conditions import normalise
from compatmatrix.shared.pythons import minor_version

T = TypeVar("T")

_FIELDS = [*msgspec.structs.fields(Matrix), *msgspec.structs.fields(ExplicitCell)]
_RESERVED = {"python", "platform", "when", "exclude", *(field.encode_name for field in _FIELDS)}
_HIDE_ROOT = {
    "when": ["python>=3.11"],
    "python-args": ["-P"],
    "reason": "As under tox, the project's folder is not on sys.path",
}


class ToxEnv(msgspec.Struct, frozen=True):
    """One cell, in the terms of a matrix file."""

    name: str
    python: str
    project: str | None = None
    project_folder: Path | None = None
    """Where the dependency groups are declared."""
    deps: tuple[str, ...] = ()
    groups: tuple[str, ...] = ()
    force: tuple[str, ...] = ()
    axis_values: dict[str, str] = {}
    """What no requirement can say of a package: "latest", "pre" or "none"."""
    as_of: str | None = None
    resolution: str | None = None
    prerelease: str | None = None
    env: dict[str, str] = {}
    pass_env: tuple[str, ...] = ()
    tests: tuple[str, ...] = ()
    pytest_args: tuple[str, ...] = ()
    python_args: tuple[str, ...] = ()
    hides_root: bool = False
    """Whether tox runs the tests without the project's folder on `sys.path`."""
    setup: tuple[tuple[str, ...], ...] = ()
    has_pytest: bool = True
    commands: tuple[tuple[str, ...], ...] = ()
    allow_failure: bool = False


def matrices_of(envs: Sequence[ToxEnv], root: Path) -> dict[str, dict[str, Any]]:
    """Return the matrices `tests` and `checks`, as far as each has environments.

    The tests are those that run pytest. If none does, they are the most that share their commands.
    """
    tests = [env for env in envs if env.has_pytest]
    if envs and not tests:
        [(commonest, count)] = Counter(env.commands for env in envs).most_common(1)
        tests = [env for env in envs if env.commands == commonest and count > 1]
    names = {env.name for env in tests}
    checks = [env for env in envs if env.name not in names]
    matrices = {}
    if tests:
        matrices[MATRIX_NAME] = matrix_of(tests, root)
    if checks:
        matrices["checks"] = matrix_of(checks, root, keep_names=True)
    return matrices


def matrix_of(envs: Sequence[ToxEnv], root: Path, keep_names: bool = False) -> dict[str, Any]:
    """Return a matrix table with exactly one cell for each distinct environment.

    With `keep_names`, each is an explicit cell, even where they would form a product.
    """
    project = envs[0].project
    if project is None or any(env.project != project for env in envs):
        project = None
        envs = [_without_project(env, root) for env in envs]
    rules = []
    if not all(env.hides_root for env in envs):
        envs = [_with_root_hidden(env) for env in envs]
    elif any(map(_has_safe_path, envs)):
        rules.append(_HIDE_ROOT)

    matrix = _shared_keys(envs, project)
    varied = _varied_packages(envs)
    points = []
    others = []
    for env in envs:
        own_deps = [line for line in env.deps if line not in matrix["deps"]]
        pins, lines = _pins(env, own_deps, varied)
        points.append({"python": env.python, **pins, **env.axis_values})
        others.append(_own_keys(env, lines, matrix))
    if not keep_names and (axes := _product(points, others)):
        return matrix | {"axes": axes, "rules": rules}
    rows = zip(_labels(envs), points, others, strict=True)
    cells = [{"label": label, **point, **rest} for label, point, rest in rows]
    return matrix | {"cells": cells, "rules": rules}


def _shared_keys(envs: Sequence[ToxEnv], project: str | None) -> dict[str, Any]:
    """Return what all the cells have in common, as the keys of their matrix."""
    matrix: dict[str, Any] = {
        "tests": None,
        "project": project,
        "deps": _common(env.deps for env in envs),
        "groups": _common(env.groups for env in envs),
        "env": dict(_common(env.env.items() for env in envs)),
        "pass-env": sorted({name for env in envs for name in env.pass_env}),
    }
    matrix.update(_common(_whole_keys(env).items() for env in envs))
    if any(env.commands for env in envs):
        # One command may be a whole suite, and tox gives it as long as it takes.
        matrix["test-timeout"] = Matrix().timeout
    return matrix


def _own_keys(env: ToxEnv, deps: list[str], matrix: dict[str, Any]) -> dict[str, Any]:
    """Return the keys of a cell that its matrix and its axis values leave unsaid."""
    keys: dict[str, Any] = {
        "deps": deps,
        "groups": [name for name in env.groups if name not in matrix["groups"]],
        "force": list(env.force),
        "env": {name: value for name, value in env.env.items() if name not in matrix["env"]},
    }
    keys |= {key: value for key, value in _whole_keys(env).items() if not matrix.get(key)}
    keys["allow-failure"] = env.allow_failure
    return {key: value for key, value in keys.items() if value}


def _without_project(env: ToxEnv, root: Path) -> ToxEnv:
    """Return the cell for a matrix with no `project`, whose groups are those beside its file."""
    deps = list(env.deps)
    if env.project:
        deps.append(env.project)
    groups = env.groups
    if env.project_folder and env.project_folder != root:
        deps += [line for name in groups for line in read_group(name, env.project_folder)]
        groups = ()
    return msgspec.structs.replace(env, project=None, deps=tuple(deps), groups=groups)


def _has_safe_path(env: ToxEnv) -> bool:
    """Return whether the cell's Python has the option -P."""
    return int(minor_version(env.python).split(".")[1]) >= 11


def _with_root_hidden(env: ToxEnv) -> ToxEnv:
    if not (env.hides_root and _has_safe_path(env)):
        return env
    return msgspec.structs.replace(env, python_args=(*env.python_args, "-P"))


def _whole_keys(env: ToxEnv) -> dict[str, Any]:
    """Return the keys that go to the matrix only if every cell has the same value."""
    return {
        "tests": list(env.tests),
        "pytest-args": list(env.pytest_args),
        "python-args": list(env.python_args),
        "setup": [list(command) for command in env.setup],
        "commands": [list(command) for command in env.commands],
        "as-of": env.as_of,
        "resolution": env.resolution,
        "prerelease": env.prerelease,
    }


def _common(groups: Iterable[Iterable[T]]) -> list[T]:
    first, *rest = map(list, groups)
    return [item for item in first if all(item in group for group in rest)]


def _labels(envs: Sequence[ToxEnv]) -> list[str]:
    """Return the environments' names as labels, which must differ in more than case."""
    labels: dict[str, str] = {}
    for env in envs:
        label = re.sub(r"[^A-Za-z0-9._-]+", "_", env.name).strip("._-") or "env"
        while label.lower() in labels:
            label += "-again"
        labels[label.lower()] = label
    return list(labels.values())


def _plain(line: str) -> Requirement | None:
    """Return the requirement on a line that holds only a name and versions."""
    try:
        wanted = Requirement(line)
    except InvalidRequirement:
        return None
    return None if wanted.url or wanted.marker or wanted.extras else wanted


def _varied_packages(envs: Sequence[ToxEnv]) -> set[str]:
    """Return the packages that the environments ask for in more than one way."""
    ways = defaultdict(set)
    for line in {line for env in envs for line in env.deps}:
        ways[requirement_name(line)].add(line)
    return {name for name, lines in ways.items() if len(lines) > 1}


def _pins(env: ToxEnv, lines: list[str], varied: set[str]) -> tuple[dict[str, str], list[str]]:
    """Return the lines that an axis value says as well, as such, and the other lines."""
    names = [requirement_name(line) for line in (*env.deps, *env.force)]
    # An axis takes the newest release of a series, whatever these two keys say.
    takes_newest = env.resolution in (None, "highest") and not env.prerelease
    pins = {}
    rest = []
    for line in lines:
        wanted = _plain(line)
        name = requirement_name(line)
        if wanted and not wanted.specifier and name in env.axis_values:
            continue
        is_alone = names.count(name) == 1 and name not in _RESERVED
        if wanted and is_alone and (value := _axis_value(wanted, takes_newest and name in varied)):
            pins[name] = value
        else:
            rest.append(line)
    return pins, rest


def _axis_value(wanted: Requirement, is_varied: bool) -> str | None:
    """Return the axis value for an exact pin, or for a series that the environments vary.

    An axis takes the newest match whatever other packages want, where pip would settle for an
    older one. So an open range is left to the resolver.
    """
    specifier = str(wanted.specifier)
    if re.fullmatch(r"==[^*,=]+", specifier):
        # The value "1.2" would mean any 1.2.x.
        return specifier[2:] if re.fullmatch(r"==\d+(\.\d+){2,}", specifier) else specifier
    signs = {clause.operator[0] for clause in wanted.specifier}
    is_bounded = "=" in signs or "~" in signs or ("<" in signs and ">" in signs)
    if not is_varied or not is_bounded:
        return None
    series = re.fullmatch(r"==(\d+(?:\.\d+)?)\.\*", specifier)
    return series[1] if series else specifier


def _product(points: list[dict[str, str]], others: list[dict[str, Any]]) -> dict[str, Any] | None:
    """Return the axes whose product is exactly these cells, if there are any."""
    if any(key != "env" for other in others for key in other):
        return None
    variables = [other.get("env", {}) for other in others]
    if not _have_same_keys(points) or not _have_same_keys(variables):
        return None
    axes: dict[str, Any] = {name: _values_of(name, points) for name in points[0]}
    size = math.prod(map(len, axes.values()))
    for name in variables[0]:
        values = _values_of(name, variables)
        axis = normalise(name).strip("-")
        # A cell's id holds the values, so each must be a word of its own there.
        are_words = all(re.fullmatch(r"[\w.-]+", value) for value in values)
        are_distinct = len({value.lower() for value in values}) == len(values)
        if axis in axes or axis in _RESERVED or not (are_words and are_distinct):
            return None
        axes[axis] = {"values": values, "env": name}
        size *= len(values)
    distinct_cells = set()
    for point, its_variables in zip(points, variables, strict=True):
        distinct_cells.add((frozenset(point.items()), frozenset(its_variables.items())))
    return axes if len(distinct_cells) == size else None


def _have_same_keys(tables: list[dict[str, str]]) -> bool:
    return all(table.keys() == tables[0].keys() for table in tables)


def _values_of(key: str, tables: list[dict[str, str]]) -> list[str]:
    """Return the distinct values of a key, in the order in which they first appear."""
    return list(dict.fromkeys(table[key] for table in tables))
