"""A `coverage report` that fails under a limit, as arguments for pytest-cov."""

import re
from collections.abc import Sequence

from compatmatrix.scaffold.tox_import.commands import Command
from compatmatrix.scaffold.tox_import.folders import Folders

_REPORTS = ("report", "xml", "html", "json", "lcov")
_CONFIG_FILES = (".coveragerc", ".coveragerc.toml", "setup.cfg", "tox.ini", "pyproject.toml")
_CONFIGURED_LIMIT = re.compile(rb"""(?m)^\s*(report\.)?fail_under\s*[=:]\s*["']?0*[1-9$]""")
# These leave the total as it is.
_NEUTRAL = re.compile(
    r"-[mipqa]|--(show-missing|(no-)?skip-covered|skip-empty|ignore-errors|quiet|parallel(-mode)?"
    r"|append)|(--format|--sort|--context|--data-file|-o|-d|--directory)=.*"
)
_WITH_VALUE = ("--fail-under", "--rcfile", "--format", "--sort", "-o", "-d", "--directory")


def has_limit(report: Command, folders: Folders) -> bool:
    """Return whether a `coverage` command fails where too little is covered."""
    if report.mark == "-" or not any(report.starts("coverage", verb) for verb in _REPORTS):
        return False
    options = {}
    for option in _options(report):
        name, _, value = option.partition("=")
        options[name] = value
    if "--fail-under" in options:
        return options["--fail-under"] != "0"
    names = [options["--rcfile"]] if "--rcfile" in options else _CONFIG_FILES
    files = [path for path in map(folders.locate, names) if path.is_file()]
    return any(_CONFIGURED_LIMIT.search(file.read_bytes()) for file in files)


def limit_arguments(report: Command, run: Command, folders: Folders) -> list[str] | None:
    """Return the pytest arguments that hold `run` to the report's limit, or None if none can."""
    uses_pytest_cov = any(word.partition("=")[0] == "--cov" for word in run.arguments)
    if run.coverage_options is None and not uses_pytest_cov:
        return None
    arguments = []
    for option in [*(run.coverage_options or ()), *_options(report)]:
        name, _, value = folders.relative(option).partition("=")
        if name == "--fail-under":
            arguments.append(f"--cov-fail-under={value}")
        elif name == "--rcfile":
            arguments.append(f"--cov-config={value}")
        elif name == "--source" and not folders.is_private(option):
            arguments += [f"--cov={source}" for source in value.split(",")]
        elif name == "--branch":
            arguments.append("--cov-branch")
        elif not _NEUTRAL.fullmatch(option):
            return None
    has_source = uses_pytest_cov or any(word.startswith("--cov=") for word in arguments)
    return arguments if has_source else [*arguments, "--cov"]


def _options(report: Command) -> Sequence[str]:
    """Return the report's arguments, with each known option joined to its value."""
    rest = list(report.arguments[1:])
    options = []
    while rest:
        word = rest.pop(0)
        options.append(f"{word}={rest.pop(0)}" if word in _WITH_VALUE and rest else word)
    return options
