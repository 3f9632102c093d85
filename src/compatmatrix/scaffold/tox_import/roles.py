"""What each command of an environment is for."""

import enum
import re

from compatmatrix.scaffold.tox_import.commands import Command
from compatmatrix.scaffold.tox_import.folders import Folders

_INSTALLER = re.compile(r"\b(pip3?|pip-sync|uv|poetry|pdm|pipenv|conda|mamba)\b")
_TEST_RUNNER = re.compile(r"(?<![\w.-])(pytest|py\.test)(?![\w-]|\.(ini|toml|xml|log))")
_SCRIPT_STARTS_PYTEST = re.compile(r"""pytest\.(console_)?main\b|["']pytest["']""")
_SHELLS = ("sh", "bash", "zsh", "cmd", "pwsh", "powershell")
_REPORTERS = {"echo", "pwd", "pipdeptree", "true"}
_REPORTERS |= {"codecov", "codecovcli", "coveralls", "coverage-badge"}
_PIP_QUERIES = ("freeze", "list", "show", "tree", "debug")
# Their result does not depend on whether the tests have run.
_CHECKERS = {"mypy", "mypy.stubtest", "stubtest", "pyright", "basedpyright", "pyrefly", "ty"}
_CHECKERS |= {"flake8", "pyflakes", "pycodestyle", "pydocstyle", "pylint", "ruff", "black", "isort"}
_CHECKERS |= {"bandit", "codespell", "check-manifest", "doctest", "sphinx", "sphinx-build"}
_CHECKERS |= {"printenv", "which"}


class Role(enum.Enum):
    TESTS = enum.auto()
    WRAPPED_TESTS = enum.auto()
    """It starts pytest through a script, a shell or another program that we cannot see into."""
    INSTALL = enum.auto()
    COVERAGE = enum.auto()
    REPORT = enum.auto()
    """It only prints or uploads something."""
    CHECK = enum.auto()
    PIP_CHECK = enum.auto()
    """It fails if a package lacks what it requires."""
    CLEAN_UP = enum.auto()
    OTHER = enum.auto()


def role_of(command: Command, folders: Folders) -> Role:
    if _only_reports(command, folders):
        return Role.REPORT
    if command.program in ("pytest", "unittest"):
        return Role.TESTS
    if (pip := pip_arguments(command)) and pip[0] == "check":
        return Role.PIP_CHECK
    if _installs(command):
        return Role.INSTALL
    if command.program == "coverage" and not command.starts("coverage", "run"):
        return Role.COVERAGE
    if command.program in _CHECKERS or command.starts("pre-commit", "run"):
        return Role.CHECK
    if command.program in ("rm", "rmdir"):
        return Role.CLEAN_UP
    if _hides_pytest(command, folders):
        return Role.WRAPPED_TESTS
    hides_installer = _INSTALLER.search(folders.relative(" ".join(command.arguments)))
    return Role.INSTALL if hides_installer and not _leaves_packages(command) else Role.OTHER


def pip_arguments(command: Command) -> tuple[str, ...] | None:
    """Return a pip or `uv pip` command from its verb on, or None for any other command."""
    if command.program != "pip" and not command.starts("uv", "pip"):
        return None
    arguments = command.arguments if command.program == "pip" else command.arguments[1:]
    while arguments and re.fullmatch(r"-[qv]+|--disable-pip-version-check", arguments[0]):
        arguments = arguments[1:]
    return arguments


def _only_reports(command: Command, folders: Folders) -> bool:
    if command.mark == "!":
        return False
    if command.arguments in (("--version",), ("-V",), ("-VV",)):
        # From the user's own program, this is a test of whether it starts.
        return bool(re.fullmatch(r"python[\d.]*|pytest|pip|uv|coverage", command.program))
    if pip := pip_arguments(command):
        return pip[0] in _PIP_QUERIES
    if command.program in ("env", "printenv", "which"):
        return not command.arguments
    if command.program in ("ls", "cat"):
        # Given a file that is not there yet, these check that an earlier command has made it.
        files = [word for word in command.arguments if not word.startswith("-")]
        return all(folders.is_private(file) or folders.exists(file) for file in files)
    return command.program in _REPORTERS


def _installs(command: Command) -> bool:
    if command.program == "setup.py":
        return not {"develop", "install"}.isdisjoint(command.arguments)
    if _leaves_packages(command):
        return False
    return bool(_INSTALLER.fullmatch(command.program)) and command.arguments[:1] != ("run",)


def _leaves_packages(command: Command) -> bool:
    """Return whether an installer is used for something else, as in `uv build`."""
    verbs = ("build", "check", "lock", "wheel")
    is_installer = bool(_INSTALLER.fullmatch(command.program))
    return is_installer and any(command.starts(command.program, verb) for verb in verbs)


def _hides_pytest(command: Command, folders: Folders) -> bool:
    takes_code = command.program in _SHELLS or "-c" in command.arguments[:1]
    for word in map(folders.relative, command.arguments):
        if takes_code and _TEST_RUNNER.search(word) and not re.search(r"\binstall\b", word):
            return True
        if re.fullmatch(r"(.*/bin/)?(pytest|py\.test)", word):
            return True
    script = folders.locate(command.path)
    if command.program in _SHELLS and command.arguments:
        script = folders.locate(command.arguments[0])
    if script.suffix not in (".py", ".sh") or script.name == "setup.py" or not script.is_file():
        return False
    pattern = _SCRIPT_STARTS_PYTEST if script.suffix == ".py" else _TEST_RUNNER
    return bool(pattern.search(script.read_text(encoding="utf-8", errors="replace")))
