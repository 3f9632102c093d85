"""A line of tox's `commands`, unwrapped down to the program that does the work."""

import os
import re
import shlex
from dataclasses import dataclass, field, replace
from pathlib import PurePath

from compatmatrix.config.python_arguments import check_python_arguments
from compatmatrix.scaffold.tox_import.findings import Words
from compatmatrix.scaffold.tox_import.uv_sync import split_run_options

_PYTHON = re.compile(r"python[\d.]*|py")
_SHELL_SYNTAX = re.compile(r"[|&;<>$`*?~(){}\[\]\n#]")
_COVERAGE_OPTIONS_WITH_VALUE = (
    *("--concurrency", "--context", "--data-file", "--debug"),
    *("--include", "--omit", "--rcfile", "--source"),
)
_SPELLINGS = {"py.test": "pytest", "pip3": "pip", "coverage3": "coverage"}


@dataclass(frozen=True)
class Command:
    words: Words
    """The whole command, less tox's mark."""
    mark: str = ""
    """tox ignores the exit code after "-", and inverts it after "!"."""
    program: str = ""
    """The innermost program, module or script, without its folder."""
    path: str = ""
    """That program as it was written."""
    arguments: Words = ()
    python_args: Words = ()
    is_module: bool = False
    """Whether it starts through `-m`, which puts the working directory on `sys.path`."""
    variables: dict[str, str] = field(default_factory=dict)
    coverage_options: Words | None = None
    """The options of a `coverage run` around the program, if there is one."""
    sync_options: Words | None = None
    """The options of a `uv run` around the program, if there is one."""

    def starts(self, *words: str) -> bool:
        return (self.program, *self.arguments)[: len(words)] == words


def read_commands(lines: list[str]) -> list[Command]:
    """Return the commands that tox printed. A plain `sh -c "a && b"` counts as two."""
    commands = []
    for line in lines:
        # On Windows a backslash is part of a path.
        words = shlex.split(line.replace("\\", "\\\\") if os.name == "nt" else line)
        mark = words.pop(0) if words[:1] in (["-"], ["!"]) else ""
        if not words:
            continue
        for part in _without_shell(words):
            commands.append(_unwrap(Command(tuple(part), mark), part))
    return commands


def _without_shell(words: list[str]) -> list[list[str]]:
    if len(words) != 3 or _program(words[0]) not in ("sh", "bash") or words[1] != "-c":
        return [words]
    scripts = words[2].split("&&")
    if any(map(_SHELL_SYNTAX.search, scripts)):
        return [words]
    try:
        parts = [shlex.split(script) for script in scripts]
    except ValueError:
        return [words]
    needs_shell = ("cd", "source", ".", "export", "set", "exec", "exit", "ulimit", "umask", "!")
    if any(not part or part[0] in needs_shell for part in parts):
        return [words]
    return [["env", *part] if "=" in part[0] else part for part in parts]


def _unwrap(command: Command, words: list[str]) -> Command:
    """Return the command with `words` as its program, less each wrapper that is understood."""
    path, *arguments = words
    program = _program(path)
    command = replace(command, program=program, path=path, arguments=tuple(arguments))
    if _PYTHON.fullmatch(program):
        inner, rest = _inside_python(command)
    elif program == "env":
        inner, rest = _inside_env(command)
    elif command.starts("coverage", "run"):
        inner, rest = _inside_coverage(command)
    elif command.starts("uv", "run"):
        options, rest = split_run_options(arguments[1:])
        inner = replace(command, sync_options=tuple(options))
    elif command.starts("poetry", "run") or command.starts("pdm", "run"):
        inner = command
        rest = arguments[1:]
    else:
        return command
    if not rest or rest[0].startswith("-"):
        return command
    return _unwrap(inner, rest)


def _program(path: str) -> str:
    name = PurePath(path).name.removesuffix(".exe")
    return _SPELLINGS.get(name, name)


def _inside_python(command: Command) -> tuple[Command, list[str]]:
    rest = list(command.arguments)
    options: list[str] = []
    is_module = False
    while rest and rest[0].startswith("-") and not is_module:
        word = rest.pop(0)
        if module := re.fullmatch(r"-([^-WXcm]*)m(.*)", word):  # Such as -m, -Im or -mpytest.
            is_module = True
            letters, name = module.groups()
            if letters:
                options.append(f"-{letters}")
            if name:
                rest.insert(0, name)
        elif rest and re.fullmatch(r"-[^-WX]*[WX]|--check-hash-based-pycs", word):
            options += [word, rest.pop(0)]
        else:
            options.append(word)
    try:
        check_python_arguments(options)
    except ValueError:  # Such as -c.
        return command, []
    return replace(command, python_args=tuple(options), is_module=is_module), rest


def _inside_env(command: Command) -> tuple[Command, list[str]]:
    rest = list(command.arguments)
    variables = dict(command.variables)
    while rest and (setting := re.fullmatch(r"(\w+)=(.*)", rest[0])):
        variables[setting[1]] = setting[2]
        rest.pop(0)
    return replace(command, variables=variables), rest


def _inside_coverage(command: Command) -> tuple[Command, list[str]]:
    rest = list(command.arguments[1:])
    options = []
    is_module = False
    while rest and rest[0].startswith("-"):
        word = rest.pop(0)
        if word in ("-m", "--module"):
            is_module = True
        elif word in _COVERAGE_OPTIONS_WITH_VALUE and rest:
            options.append(f"{word}={rest.pop(0)}")
        else:
            options.append(word)
    return replace(command, coverage_options=tuple(options), is_module=is_module), rest
