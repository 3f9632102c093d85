"""One tox environment as cells: one for each command that runs tests."""

import os
import re
import shlex
import sys
from pathlib import Path
from typing import Any

from compatmatrix.plan.naming import requirement_name
from compatmatrix.redaction import is_secret
from compatmatrix.scaffold.first_axes import HOST
from compatmatrix.scaffold.tox_config import is_error, is_masked
from compatmatrix.scaffold.tox_import import coverage_limit
from compatmatrix.scaffold.tox_import.commands import Command, read_commands
from compatmatrix.scaffold.tox_import.findings import Findings, LeftOutError, Words, fit_to_show
from compatmatrix.scaffold.tox_import.folders import Folders
from compatmatrix.scaffold.tox_import.install_commands import apply_install
from compatmatrix.scaffold.tox_import.install_keys import check_build, packages_of
from compatmatrix.scaffold.tox_import.matrix import ToxEnv
from compatmatrix.scaffold.tox_import.pytest_arguments import Selection, read_pytest_arguments
from compatmatrix.scaffold.tox_import.roles import Role, role_of
from compatmatrix.scaffold.tox_import.source import Source
from compatmatrix.scaffold.tox_import.unittest_arguments import read_unittest_arguments
from compatmatrix.scaffold.tox_import.variables import Variables

_COMMAND_KEYS = ("extra_setup_commands", "commands_pre", "commands", "commands_post")
# `setup` has no working directory and no marks, so these stand in for them.
_IN_FOLDER = "import subprocess, sys; code = subprocess.call(sys.argv[2:], cwd=sys.argv[1])"
_EXIT_FOR_MARK = {"": "; sys.exit(code)", "-": "", "!": "; sys.exit(not code)"}

Step = tuple[Role, Command]


def translate(source: Source, name: str) -> list[tuple[ToxEnv, Findings]]:
    """Return an environment's cells, each with what it lacks. Raise LeftOutError if it has none."""
    given = source.tox.envs[name]
    for key, value in given.items():
        if is_error(value):
            raise LeftOutError(f"tox cannot give {key}: {value['error']}")
    current = Path(os.path.normpath(given["change_dir"]))
    folders = Folders(source.root, source.tox.work_dir, current)
    commands = [command for key in _COMMAND_KEYS for command in read_commands(given.get(key, []))]
    steps = [(role_of(command, folders), command) for command in commands]
    runs = [at for at, (role, _) in enumerate(steps) if role in (Role.TESTS, Role.WRAPPED_TESTS)]
    if not runs:
        raise LeftOutError("it runs neither pytest nor unittest")
    if given.get("platform") and not re.fullmatch(given["platform"], sys.platform):
        raise LeftOutError(f"it is for the platform {given['platform']}")
    cells = []
    for number, at in enumerate(runs, 1):
        cell = _Cell(source, name, folders, steps[at][1])
        cell.prepare(steps[:at])
        cell.select_tests(steps[at][0])
        cell.follow_up(steps[runs[-1] + 1 :], is_only_run=len(runs) == 1)
        cell.account_for_pip_check(steps)
        label = name if len(runs) == 1 else f"{name}-{number}"
        cells.append((cell.result(label), cell.findings))
    return cells


def _python(base_python: list[str]) -> str:
    name = Path(next(iter(base_python), "py")).name.removesuffix(".exe")
    match = re.fullmatch(r"(?:py|c?python)?-?3\.?(\d+)(\.\d+)?(-64)?", name)
    if match and int(match[1]) >= 6:
        return f"3.{match[1]}{match[2] or ''}"
    if re.fullmatch(r"(py|c?python)3?|3", name):
        return HOST
    raise LeftOutError(f"cells run the standard build of CPython from 3.6 on, not {name}")


class _Cell:
    """The cell for the command `run`, built up in the order in which tox works."""

    def __init__(self, source: Source, name: str, folders: Folders, run: Command) -> None:
        given: dict[str, Any] = source.tox.envs[name]
        self.findings = Findings(gaps=list(source.plugin_gaps))
        self._source = source
        self._given = given
        self._folders = folders
        self._run = run
        self._python = _python(given["base_python"])
        self._selection = Selection()
        self._setup: list[Words] = []
        self._variables = Variables(source.tox, folders, self.findings)
        self._variables.add_passed(given["pass_env"], given.get("disallow_pass_env", ()))
        self._variables.add_set(given["set_env"] | run.variables)
        self._packages = packages_of(given, source, folders, self.findings)
        self._packages.add(self._variables.option_lines)
        check_build(given, self._variables.env, self._packages, source, self.findings)
        if source.tests_read_the_env_name:
            self._variables.env["TOX_ENV_NAME"] = name

    def prepare(self, steps: list[Step]) -> None:
        """Take in the commands before the tests."""
        for role, command in steps:
            if role is Role.CLEAN_UP and self._folders.is_private(" ".join(command.words)):
                continue
            if role in (Role.CHECK, Role.CLEAN_UP, Role.OTHER):
                self._add_setup(command)
            elif role is Role.COVERAGE and coverage_limit.has_limit(command, self._folders):
                self._add_gap(command, ", which has a limit on coverage")
            elif role is Role.INSTALL:
                is_understood = apply_install(command, self._packages, self._folders)
                if not is_understood:
                    self._add_gap(command)

    def select_tests(self, role: Role) -> None:
        run = self._run
        self._sync_for(run)
        if role is Role.WRAPPED_TESTS:
            self._add_gap(run, ", which starts pytest in its own way; see `pytest-args`")
            return
        if run.mark == "!":
            self._add_gap(run, ", which has to fail")
        read = read_pytest_arguments if run.program == "pytest" else read_unittest_arguments
        self._selection = read(self._unmasked(run.arguments), self._folders, self.findings)
        if self._folders.runs_in_a_project_folder:
            folder = self._folders.from_root(".")
            self.findings.notices.append(
                f"change_dir: paths were adjusted, but tests start in the root and not in {folder}"
            )
            if run.is_module:
                paths = [folder, self._variables.env.get("PYTHONPATH")]
                self._variables.env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))

    def follow_up(self, steps: list[Step], is_only_run: bool) -> None:
        """Take in the commands after the last tests. A cell runs nothing after pytest."""
        is_measured = self._run.coverage_options is None
        for role, command in steps:
            if command.mark == "-" or role in (Role.REPORT, Role.CLEAN_UP, Role.PIP_CHECK):
                continue
            if role is Role.CHECK:
                self._add_setup(command)
            elif role is not Role.COVERAGE:
                self._add_gap(command, ", which runs after the tests")
            elif coverage_limit.has_limit(command, self._folders):
                self._add_coverage_limit(command, is_only_run)
                is_measured = True
        if not is_measured:
            self.findings.notices.append("`coverage run`; to measure, add pytest-cov and --cov")

    def account_for_pip_check(self, steps: list[Step]) -> None:
        """Make `pip check` a gap where it could fail. Elsewhere the lock proves the same."""
        for role, command in steps:
            if role is not Role.PIP_CHECK or command.mark == "-":
                continue
            if self._packages.overrules_requirements or command.mark == "!":
                self._add_gap(command, ", which the lock does not stand in for here")

    def result(self, label: str) -> ToxEnv:
        packages = self._packages
        packages.hold_to_uv_lock(self._source.locked)
        # A cell starts `python -m pytest` in the root, which makes every module there importable.
        imports_from_root = self._run.is_module and self._folders.current == self._folders.root
        return ToxEnv(
            name=label,
            python=self._python,
            project=packages.project,
            project_folder=packages.folder,
            deps=tuple(dict.fromkeys(packages.deps)),
            groups=tuple(dict.fromkeys(packages.groups)),
            force=tuple(packages.force),
            axis_values=packages.axis_values,
            as_of=self._variables.as_of,
            env=self._variables.env,
            pass_env=tuple(self._variables.passed),
            tests=tuple(dict.fromkeys(self._selection.tests)),
            pytest_args=tuple(self._selection.pytest_args),
            python_args=self._run.python_args,
            hides_root=not imports_from_root and not packages.is_editable,
            setup=(*self.findings.guards(), *self._setup),
            allow_failure=bool(self._given.get("ignore_outcome")) or self._run.mark == "-",
        )

    def _add_coverage_limit(self, report: Command, is_only_run: bool) -> None:
        arguments = coverage_limit.limit_arguments(report, self._run, self._folders)
        if arguments is None or not is_only_run or self._folders.runs_in_a_project_folder:
            self._add_gap(report, ", which has a limit on coverage")
            return
        present = self._selection.pytest_args
        present += [word for word in arguments if word not in present]
        if "pytest-cov" not in map(requirement_name, self._packages.deps):
            self._packages.add(["pytest-cov"])

    def _add_setup(self, command: Command) -> None:
        folders = self._folders
        words = list(command.words)
        if command.sync_options is not None or words[:2] in (["poetry", "run"], ["pdm", "run"]):
            self._sync_for(command)
            words = _unwrapped(command)
        if folders.is_private(words[0]):  # The cell's own scripts are first on its PATH.
            words[0] = Path(words[0]).name.removesuffix(".exe")
        if any(map(folders.is_private, words)):
            if command.program != "mkdir":
                self._add_gap(command, ", which uses tox's own folders")
            return
        folder = folders.current if folders.runs_in_a_project_folder else folders.root
        words = self._unmasked(tuple(words))
        words[0] = folders.relative(words[0], folder, prefix="./")
        words[1:] = [self._argument(word, folder) for word in words[1:]]
        if command.mark or folder != folders.root:
            script = _IN_FOLDER + _EXIT_FOR_MARK[command.mark]
            words = ["python", "-c", script, folders.from_root(str(folder)), *words]
        self._setup.append(tuple(words))

    def _argument(self, word: str, folder: Path) -> str:
        """Return an argument of a setup command that will run in `folder`."""
        if word.startswith("..") and folder != self._folders.current:
            return self._folders.from_root(word)
        return self._folders.relative(word, folder)

    def _sync_for(self, command: Command) -> None:
        options = command.sync_options
        if options is not None and {"--no-sync", "--no-project"}.isdisjoint(options):
            self._packages.add_sync(options)

    def _unmasked(self, words: Words) -> list[str]:
        """Return the words, with what tox masked in them. A secret is left out, as a gap."""
        kept = []
        for word in words:
            clear = _unmasked_word(word, self._source.tox.text)
            if clear is None:
                option = word.partition("=")[0]
                self.findings.gaps.append(f"the value of `{option}`, which may be secret")
            else:
                kept.append(clear)
        return kept

    def _add_gap(self, command: Command, reason: str = "") -> None:
        words = [re.sub(r"^(--[\w-]+=).+", _without_secret, word) for word in command.words]
        shown = shlex.join(self._folders.relative(word) for word in words)
        self.findings.gaps.append(f"the command `{shown}`{reason}")


def _unmasked_word(word: str, tox_text: str) -> str | None:
    """Return an argument as the tox file has it, or None if it may hold a secret.

    tox masks the value of an option such as `--api-version` because of the name alone.
    """
    option, _, value = word.partition("=")
    if value and re.fullmatch(r"--[\w-]+", option):
        if is_secret(option.replace("-", "_"), value):
            return None
        if is_masked(value):
            of_that_length = rf"""{option}=([^\s"'{{]{{{len(value)}}})(?![^\s"'])"""
            written = set(re.findall(of_that_length, tox_text))
            if len(written) != 1:
                return None
            word = f"{option}={written.pop()}"
    return word if fit_to_show(word) == word else None


def _unwrapped(command: Command) -> list[str]:
    """Return a command without the `uv run` or `poetry run` around it."""
    start = [command.path]
    if command.is_module:
        start = ["python", *command.python_args, "-m", command.path]
    elif command.path.endswith(".py"):
        start = ["python", *command.python_args, command.path]
    return [*start, *command.arguments]


def _without_secret(option: re.Match[str]) -> str:
    name = option[1].removesuffix("=").replace("-", "_")
    return f"{option[1]}..." if is_secret(name, "") else option[0]
