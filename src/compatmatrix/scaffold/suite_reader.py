"""Commands and variables, as tox and hatch give them, added to a suite."""

import os
import re
import shlex
from collections.abc import Sequence
from pathlib import Path, PurePath

from compatmatrix.config.python_arguments import check_python_arguments
from compatmatrix.redaction import is_secret, without_credentials
from compatmatrix.scaffold.installers import add_installed
from compatmatrix.scaffold.pytest_commands import PytestCommand, read_pytest_command
from compatmatrix.scaffold.suite import Offered, Suite

# Programs that check or describe a project, and prepare nothing for its tests.
_CHECKERS = {
    *("black", "check-manifest", "coverage", "diff-cover", "flake8", "isort", "mypy", "pip"),
    *("pre-commit", "pylint", "pyright", "ruff", "sphinx-build", "twine", "uv"),
}


class SuiteReader:
    """A reader fills in `suite`. The text `private` marks a path in the other tool's folders."""

    def __init__(self, suite: Suite, root: Path, offered: Offered, private: str) -> None:
        self.suite = suite
        self._root = root
        self._offered = offered
        self._private = private

    def add_variable(self, name: str, value: str) -> None:
        """Set a variable, unless its value must not be in a file that is shared."""
        value = self.relative(value)
        if name in ("PATH", "COVERAGE_FILE"):  # Each cell has its own.
            return
        if is_secret(name, value):
            self.suite.pass_env.append(name)
            self._lose(f"the value of {name}, which may be secret; it is in pass-env")
        elif self._private in value or f"{Path.home()}{os.sep}" in value:
            self._lose(f"the variable {name}, whose value a cell cannot have")
        else:
            self.suite.env[name] = value

    def add_commands(self, commands: Sequence[list[str]], folder: Path) -> None:
        """Add commands that run one after another in `folder`."""
        runs = [read_pytest_command(words, folder, self._root) for words in commands]
        for words, run in zip(commands, runs, strict=True):
            only_installs = self._add_installed(words)
            if run and not self.suite.runs_pytest:
                self._add_first_run(run, folder)
            elif run:
                self._add_further_run(run, words)
            elif only_installs or _is_check(words):
                continue
            elif self.suite.runs_pytest:
                self._lose(f"the command `{self._shown(words)}`")
            elif any(runs):
                self.add_preparation(words)
            else:
                self.suite.other_runners.append([self.relative(word) for word in words])
                self._lose(f"the command `{self._shown(words)}`; cells run pytest in its place")

    def add_preparation(self, words: list[str]) -> None:
        """Add a command that runs before the tests."""
        if self._add_installed(words) or _is_check(words):
            return
        program = PurePath(words[0]).name if self._private in words[0] else words[0]
        command = [self.relative(word) for word in [program, *words[1:]]]
        # These would run the command in an environment of their own, and not in the cell's.
        if self._is_portable(command) and program not in ("uv", "poetry", "pdm"):
            self.suite.setup.append(command)
        else:
            self._lose(f"the command `{self._shown(words)}`")

    def add_requirement(self, line: str) -> None:
        self.suite.deps.append(self._as_requirement(line))

    def relative(self, text: str) -> str:
        """Return the text with the project's paths starting from its root."""
        root = re.escape(str(self._root))
        text = re.sub(rf"{root}[/\\](?=[\w.])", "", text)
        return re.sub(rf"{root}(?![\w.-])", ".", text)

    def _as_requirement(self, text: str) -> str:
        """Return the text with relative paths, where one to be installed starts with a dot."""
        installed_path = rf"(^|^-e\s*|@\s*)(file://)?{re.escape(str(self._root))}"
        return self.relative(re.sub(installed_path, r"\1.", text))

    def _add_installed(self, words: list[str]) -> bool:
        """Add what a command installs, and return whether that is all that it does."""
        command = [self._as_requirement(word) for word in words]
        return add_installed(self.suite, command, self._offered) and "run" not in words

    def _add_first_run(self, run: PytestCommand, folder: Path) -> None:
        suite = self.suite
        suite.runs_pytest = True
        suite.tests = list(run.tests)
        for name, value in run.variables.items():
            self.add_variable(name, value)
        for option in run.options:
            # `--cov SITE-PACKAGES/name` means the same as `--cov name`.
            words = [re.sub(r"[^=]*site-packages[/\\](?=\w+$)", "", word) for word in option]
            if self._is_portable(words):
                suite.pytest_args += map(self.relative, words)
            else:
                self._lose(f"the pytest argument `{self._shown(option)}`")
        try:
            check_python_arguments(run.python_args)
            suite.python_args = run.python_args
        except ValueError:
            self._lose(f"the interpreter's options `{self._shown(run.python_args)}`")
        if folder != self._root:
            self._lose("the change of folder; tests run in the matrix file's")
            if not run.tests and "--pyargs" not in suite.pytest_args:
                inside = folder.is_relative_to(self._root)
                suite.tests = [folder.relative_to(self._root).as_posix()] if inside else []

    def _add_further_run(self, run: PytestCommand, words: list[str]) -> None:
        """Add its paths if it differs from the first in nothing else. A cell starts pytest once."""
        options = [self.relative(word) for option in run.options for word in option]
        is_alike = options == self.suite.pytest_args and run.python_args == self.suite.python_args
        if is_alike and run.tests and self.suite.tests and not run.variables:
            self.suite.tests += run.tests
        else:
            self._lose(f"a further run of pytest, `{self._shown(words)}`; give it a matrix")

    def _is_portable(self, words: list[str]) -> bool:
        text = " ".join(words)
        return self._private not in text and without_credentials(text) == text

    def _shown(self, words: list[str]) -> str:
        return shlex.join(self.relative(word).replace(self._private, "...") for word in words)

    def _lose(self, what: str) -> None:
        self.suite.not_carried.append(without_credentials(what))


def _is_check(words: list[str]) -> bool:
    starts_a_module = len(words) > 2 and words[1] == "-m"
    program, *arguments = words[2:] if starts_a_module else words
    runs_a_script = arguments[:1] == ["run"]
    return PurePath(program).stem in _CHECKERS and not runs_a_script
