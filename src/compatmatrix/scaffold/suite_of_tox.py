"""How tox runs a project's tests, less what it varies from one environment to the next."""

import math
import re
import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from packaging.version import Version

from compatmatrix.config.shapes import Problems
from compatmatrix.config.toml_file import read_toml
from compatmatrix.execute.engine import Engine
from compatmatrix.plan.naming import requirement_name
from compatmatrix.scaffold.pytest_commands import read_pytest_command
from compatmatrix.scaffold.suite import Offered, Suite
from compatmatrix.scaffold.suite_reader import SuiteReader
from compatmatrix.scaffold.tox_config import ToxConfig, ask_tox, is_error
from compatmatrix.shared.conditions import normalise

Environment = dict[str, Any]

# tox knows this name in every project. It has no factor, so it is the bare `[testenv]`.
_BASE = "py"
_LIKELY_TESTS = re.compile(r"(^|-)((py|cpython)?\d[\d.]*|(py|unit)?tests?|unit)($|-)")
# Asking about hundreds of environments takes minutes.
_MOST_ASKED = 16
_SET_BY_TOX = re.compile(r"TOX_\w+|PYTHON(HASHSEED|IOENCODING)|PIP_\w+|VIRTUAL_ENV|UV_\w+")


def suite_of_tox(engine: Engine, offered: Offered) -> Suite | None:
    """Return the suite of tox's plainest test environment, or None if it has none."""
    base = ask_tox(engine, [_BASE])
    names = [name for name in base.env_list + base.other_envs if _LIKELY_TESTS.search(name)]
    step = math.ceil(len(names) / _MOST_ASKED)
    tox = ask_tox(engine, [_BASE, *names[::step]]) if names else base
    readable = {name: env for name, env in tox.envs.items() if _is_readable(env)}
    testing = {name: env for name, env in readable.items() if _runs_pytest(env, engine.root)}
    testing = testing or {name: env for name, env in readable.items() if env["commands"]}
    if not testing:
        return None
    chosen = min(testing, key=lambda name: _complexity(name, testing[name]))
    listed = [env for name, env in testing.items() if name != _BASE]

    env = testing[chosen]
    suite = Suite(source=f"{tox.file} (the environment {chosen})")
    reader = SuiteReader(suite, engine.root, offered, private=tox.work_dir)
    suite.extras = [normalise(name) for name in _with_shared(env, listed, "extras")]
    suite.groups = [normalise(name) for name in _with_shared(env, listed, "dependency_groups")]
    if "lock" in env.get("runner", "") and not suite.groups:
        suite.groups = list(offered.default_groups)
    if "lock" in env.get("runner", "") and (pytest := _locked_pytest(engine.root)):
        suite.deps.append(f"pytest<={pytest}")
    for line in _deps(env, listed):
        reader.add_requirement(line)
    if isinstance(constraints := env.get("constraints"), list):
        for line in constraints:
            reader.add_requirement(line if line.startswith("-") else f"-c {line}")
    _add_variables(reader, env, tox)
    for words in _commands(env, "commands_pre"):
        reader.add_preparation(words)
    reader.add_commands(_commands(env, "commands"), Path(env["change_dir"]))
    return suite if suite.runs_pytest or suite.other_runners else None


def _locked_pytest(root: Path) -> Version | None:
    """Return the newest pytest in uv.lock. A suite that is run from its lock knows no later one."""
    path = root / "uv.lock"
    if not path.is_file():
        return None
    problems = Problems()
    packages = read_toml(path, problems).get("package", [])
    problems.raise_any()
    pytests = [package for package in packages if package.get("name") == "pytest"]
    return max((Version(package["version"]) for package in pytests), default=None)


def _is_readable(env: Environment) -> bool:
    """Return whether tox gave every key. It cannot if one needs a Python that is not installed."""
    return not any(map(is_error, env.values()))


def _runs_pytest(env: Environment, root: Path) -> bool:
    return any(read_pytest_command(words, root, root) for words in _commands(env, "commands"))


def _complexity(name: str, env: Environment) -> tuple[int, ...]:
    settings = sum(len(env.get(key, ())) for key in ("deps", "dependency_groups", "set_env"))
    return name != _BASE, name.count("-"), len(env["commands"]), settings


def _with_shared(env: Environment, listed: Sequence[Environment], key: str) -> list[str]:
    """Return an environment's entries, and those that every listed environment has."""
    first = listed[0].get(key, []) if listed else []
    shared = [entry for entry in first if all(entry in other.get(key, ()) for other in listed)]
    return list(dict.fromkeys([*env.get(key, ()), *shared]))


def _deps(env: Environment, listed: Sequence[Environment]) -> list[str]:
    """Return the requirements. A package that every environment pins in its own way is unpinned."""
    varied = _varied_packages(listed)
    own = _with_shared(env, listed, "deps")
    if env not in listed:
        return own + [name for name in varied if name not in map(requirement_name, own)]
    return [line for line in own if requirement_name(line) not in varied] + varied


def _varied_packages(listed: Sequence[Environment]) -> list[str]:
    """Return the packages that every environment has, though not all in the same way."""
    if not listed:
        return []
    by_name = []
    for env in listed:
        by_name.append({requirement_name(line): line for line in env.get("deps", ())})
    varied = []
    for name in by_name[0]:
        lines = [_line_for(name, deps) for deps in by_name]
        if name[:1].isalnum() and all(lines) and len(set(lines)) > 1:
            varied.append(name)
    return varied


def _line_for(name: str, deps: dict[str, str]) -> str | None:
    """Return a package's line. One that installs its main branch may name it only in an address."""
    addresses = [line for line in deps.values() if "://" in line and f"/{name}" in line.lower()]
    return deps.get(name) or next(iter(addresses), None)


def _add_variables(reader: SuiteReader, env: Environment, tox: ToxConfig) -> None:
    # tox adds names of its own to both lists, and only the file's are wanted.
    written = set(re.findall(r"[\w*?]+", tox.text))
    reader.suite.pass_env += [name for name in env["pass_env"] if name in written]
    for name, value in env["set_env"].items():
        is_users = name in written and value and tox.work_dir not in value
        if _SET_BY_TOX.fullmatch(name) and not is_users:
            continue
        # A name that is not in the file comes from an .env file, which may hold secrets.
        if name not in written or (name in tox.outer_variables and not value):
            reader.suite.pass_env.append(name)
        else:
            reader.add_variable(name, value)


def _commands(env: Environment, key: str) -> list[list[str]]:
    """Return the commands as words, less tox's marks for an ignored or inverted exit code."""
    commands = [shlex.split(line) for line in env[key]]
    commands = [words[1:] if words[:1] in (["-"], ["!"]) else words for words in commands]
    return [words for words in commands if words]
