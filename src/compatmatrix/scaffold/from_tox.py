"""tox environments as a matrix: axes where they form a full product, else explicit cells."""

import math
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, TypeVar

from packaging.requirements import InvalidRequirement, Requirement

from compatmatrix.config.values import LATEST
from compatmatrix.errors import UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.redaction import without_credentials
from compatmatrix.scaffold.draft import Draft, matrix_text
from compatmatrix.scaffold.plain import NO_TESTS
from compatmatrix.scaffold.tox_config import ask_tox
from compatmatrix.scaffold.tox_envs import ToxEnv, Translation
from compatmatrix.shared.conditions import normalise

T = TypeVar("T")


def draft_from_tox(root: Path) -> Draft:
    engine = Engine(root)
    tox = ask_tox(engine)
    envs, losers = list[ToxEnv](), dict[str, list[str]]()
    for name in tox.envs:
        translation = Translation(tox, name, root)
        envs += filter(None, [translation.result()])
        for what in dict.fromkeys(translation.lost):
            losers.setdefault(without_credentials(what), []).append(name)
    for name in tox.other_envs:
        losers.setdefault("the whole environment: it is not in env_list", []).append(name)
    lost = [f"{', '.join(names)}: {what}" for what, names in losers.items()]
    if not envs:
        reasons = "".join(f"\n  {line}" for line in lost)
        raise UsageError(
            f"no environment of {tox.file} can become a cell; try plain `init`{reasons}"
        )
    matrix = matrix_of(envs)
    lost += [
        f"{{env:{name}}}: its default was taken, and a cell does not read it from your shell"
        for name in tox.outer_variables
        if name not in matrix["pass-env"]
    ]
    shape = f"the axes {', '.join(matrix['axes'])}" if "axes" in matrix else "explicit cells"
    notes = [f"Asked {tox.asked} about {tox.file}.", f"The matrix has {shape}."]
    pythons = dict.fromkeys(env.python for env in envs)
    if absent := [python for python in pythons if not engine.interpreters.find(python)]:
        notes.append(f"Python {', '.join(absent)} is not installed; `run` will ask uv for it.")
    to_do = [] if all(env.tests for env in envs) else [NO_TESTS]
    ending = "".join(f"# {line}\n" for entry in lost for line in entry.splitlines())
    ending = f"\n# Not carried over from {tox.file}:\n{ending}" if lost else ""
    return Draft(matrix_text(matrix, {}, ending), notes=notes, not_carried=lost, to_do=to_do)


def matrix_of(envs: Sequence[ToxEnv]) -> dict[str, Any]:
    """A matrix table with exactly one cell for each distinct environment."""
    deps = _common(env.deps for env in envs)
    variables = dict(_common(env.env.items() for env in envs))
    shared: dict[str, Any] = {
        key: getattr(envs[0], key)
        for key in ("project", "tests", "setup")
        if all(getattr(env, key) == getattr(envs[0], key) for env in envs)
    }
    matrix = {
        "tests": list(shared.get("tests", ())),
        "project": shared.get("project"),
        "deps": deps,
        "env": variables,
        "pass-env": sorted({name for env in envs for name in env.pass_env}),
        "setup": [list(command) for command in shared.get("setup", ())],
    }
    points, others = [], []
    for env in envs:
        pins, lines = _pins([line for line in env.deps if line not in deps])
        points.append({"python": env.python, **pins})
        other = {
            "tests": [] if "tests" in shared else list(env.tests),
            "deps": lines + ([env.project] if env.project and "project" not in shared else []),
            "env": {name: value for name, value in env.env.items() if name not in variables},
            "setup": [] if "setup" in shared else [list(command) for command in env.setup],
            "allow-failure": env.allow_failure,
        }
        others.append({key: value for key, value in other.items() if value})
    if axes := _product(points, others):
        return matrix | {"axes": axes}
    labels = [re.sub(r"[^A-Za-z0-9._-]+", "_", env.name).strip("._-") for env in envs]
    rows = zip(labels, points, others, strict=True)
    return matrix | {"cells": [{"label": label, **point, **rest} for label, point, rest in rows]}


def _common(groups: Iterable[Iterable[T]]) -> list[T]:
    first, *rest = map(list, groups)
    return [item for item in first if all(item in group for group in rest)]


def _pins(lines: list[str]) -> tuple[dict[str, str], list[str]]:
    """The lines that an axis value says as well, as such; and the rest."""
    pins, rest = dict[str, str](), []
    for line in lines:
        try:
            wanted = Requirement(line)
        except InvalidRequirement:
            rest.append(line)
            continue
        name, specifier = normalise(wanted.name), str(wanted.specifier)
        if wanted.url or wanted.marker or wanted.extras or name in pins:
            rest.append(line)
        elif short := re.fullmatch(r"==(\d+(?:\.\d+){2,})|==(\d+(?:\.\d+)?)\.\*", specifier):
            pins[name] = short[1] or short[2]
        else:  # "==1.2" stays as it is, since the value "1.2" would mean any 1.2.x.
            pins[name] = specifier or LATEST
    return pins, rest


def _product(points: list[dict[str, str]], others: list[dict[str, Any]]) -> dict[str, Any] | None:
    if any(set(other) - {"env"} for other in others):
        return None
    variables = [other.get("env", {}) for other in others]
    if any(set(group) != set(groups[0]) for groups in (points, variables) for group in groups):
        return None
    axes: dict[str, Any] = {n: list(dict.fromkeys(p[n] for p in points)) for n in points[0]}
    size = math.prod(map(len, axes.values()))
    for name in variables[0]:
        values, axis = list(dict.fromkeys(v[name] for v in variables)), normalise(name).strip("-")
        if axis in axes or axis == "platform":
            return None
        axes[axis] = {"values": values, "env": name}
        size *= len(values)
    rows = {frozenset([*p.items(), *v.items()]) for p, v in zip(points, variables, strict=True)}
    return axes if len(rows) == size else None
