"""How hatch runs a project's tests."""

import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from compatmatrix.config.toml_file import parse_toml, table_at
from compatmatrix.errors import UsageError
from compatmatrix.scaffold.pytest_commands import read_pytest_command
from compatmatrix.scaffold.suite import Offered, Suite
from compatmatrix.scaffold.suite_reader import SuiteReader
from compatmatrix.shared.conditions import normalise

Environment = dict[str, Any]

_BUILT_IN = "hatch-test"
_PREFERRED = (_BUILT_IN, "test", "tests", "testing", "default")
_PREFERRED_SCRIPTS = ("test", "tests", "run")
# What `hatch test` installs unless told otherwise, as far as a suite may rely on it.
_BUILT_IN_PLUGINS = ("pytest-mock", "pytest-rerunfailures", "pytest-xdist")
_FIELD = re.compile(r"(?<!\$)\{([^{}]*)\}")
_UNKNOWN = "<hatch>"


def suite_of_hatch(root: Path, pyproject: dict[str, Any], offered: Offered) -> Suite | None:
    """Return the suite of hatch's test environment, or None if it has none."""
    file = "pyproject.toml"
    envs = table_at(pyproject, "tool", "hatch", "envs")
    separate = root / "hatch.toml"
    if separate.is_file() and (own := table_at(parse_toml(separate), "envs")):
        file = separate.name
        envs = own
    for name in _preferred_first(envs, _PREFERRED):
        env = _inherited(name, envs, ())
        commands = _hatch_test(env) if name == _BUILT_IN else _test_script(env, root)
        runs_pytest = any(read_pytest_command(words, root, root) for words in commands)
        if runs_pytest or "test" in name or (commands and name == "default"):
            suite = Suite(source=f"{file} (hatch's environment {name})")
            _add_environment(SuiteReader(suite, root, offered, _UNKNOWN), env, commands, root)
            if name == _BUILT_IN and "dependencies" not in env:
                suite.deps += _BUILT_IN_PLUGINS
                if env.get("randomize"):
                    suite.deps.append("pytest-randomly")
            return suite
    return None


def _add_environment(
    reader: SuiteReader, env: Environment, commands: list[list[str]], root: Path
) -> None:
    suite = reader.suite
    suite.extras = [normalise(name) for name in _strings(env, "features")]
    suite.groups = [normalise(name) for name in _strings(env, "dependency-groups")]
    for line in _strings(env, "dependencies") + _strings(env, "extra-dependencies"):
        suite.deps.append(_expand(line.replace("{root:uri}", ".")))
    for name, value in table_at(env, "env-vars").items():
        reader.add_variable(name, _expand(str(value)))
    for line in _strings(env, "pre-install-commands") + _strings(env, "post-install-commands"):
        for words in _commands(_expand(line)):
            reader.add_preparation(words)
    reader.add_commands(commands, root)
    if "overrides" in env:
        suite.may_need_more = True
        suite.not_carried.append("hatch's overrides; rules can stand in for them")


def _inherited(name: str, envs: dict[str, Any], trail: tuple[str, ...]) -> Environment:
    """Return an environment with what it takes from its template."""
    env = table_at(envs, name)
    stands_alone = name == _BUILT_IN or env.get("detached")
    template = str(env.get("template", name if stands_alone else "default"))
    if template == name:
        return env
    if template in trail:
        raise UsageError(f"hatch's environment {name} is its own template")
    base = _inherited(template, envs, (*trail, name))
    return base | env | {"scripts": table_at(base, "scripts") | table_at(env, "scripts")}


def _hatch_test(env: Environment) -> list[list[str]]:
    """Return the commands of `hatch test`."""
    options = _strings(env, "extra-args")
    if env.get("parallel"):
        options += ["-n", "logical"]
    if "retries" in env:
        options += ["--reruns", str(env["retries"])]
    arguments = _strings(env, "default-args") if "default-args" in env else ["tests"]
    scripts = {"run": "pytest {args}"} | table_at(env, "scripts")
    return list(_script("run", scripts, shlex.join(options + arguments), ()))


def _test_script(env: Environment, root: Path) -> list[list[str]]:
    """Return the commands of the first script that runs pytest, or else of the script `test`."""
    scripts = table_at(env, "scripts")
    for name in _preferred_first(scripts, _PREFERRED_SCRIPTS):
        commands = list(_script(name, scripts, "", ()))
        if any(read_pytest_command(words, root, root) for words in commands):
            return commands
    return list(_script("test", scripts, "", ()))


def _script(
    name: str, scripts: dict[str, Any], arguments: str, trail: tuple[str, ...]
) -> Iterator[list[str]]:
    """Yield a script's commands, with those of the scripts that it calls."""
    for line in _strings(scripts, name):
        for words in _commands(_expand(line.removeprefix("- "), arguments)):
            if words[0] in scripts and words[0] not in (*trail, name):
                yield from _script(words[0], scripts, shlex.join(words[1:]), (*trail, name))
            else:
                yield words


def _commands(line: str) -> Iterator[list[str]]:
    """Yield the commands of a line for the shell."""
    try:
        words = shlex.split(line)
    except ValueError as error:
        raise UsageError(f"hatch's command `{line}` cannot be read: {error}") from None
    command: list[str] = []
    for word in [*words, "&&"]:
        if word != "&&":
            command.append(re.sub(r"\$\{?\w+\}?", _UNKNOWN, word))
        elif command:
            yield command
            command = []


def _expand(text: str, arguments: str = "") -> str:
    """Fill in hatch's fields. Each takes its default, so that no value of this shell gets in."""

    def value(field: re.Match[str]) -> str:
        name, _, rest = field[1].partition(":")
        _, has_default, default = rest.partition(":")
        if name == "args":
            return arguments or rest
        if name in ("env", "matrix") and has_default:
            return default
        if name == "root" and rest in ("", "real"):
            return "."
        return {"/": "/", ";": os.pathsep}.get(name, _UNKNOWN)

    # The second pass is for a field in the default of another.
    return _FIELD.sub(value, _FIELD.sub(value, text))


def _strings(table: dict[str, Any], key: str) -> list[str]:
    value = table.get(key, [])
    return [str(item) for item in value] if isinstance(value, list) else [str(value)]


def _preferred_first(table: dict[str, Any], preferred: tuple[str, ...]) -> list[str]:
    return [name for name in dict.fromkeys([*preferred, *table]) if name in table]
