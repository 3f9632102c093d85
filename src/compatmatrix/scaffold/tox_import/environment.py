"""One tox environment as cells: one for each run of pytest, or else one for its commands."""

import os
import re
import sys
from pathlib import Path
from typing import Any

from compatmatrix.plan.naming import requirement_name
from compatmatrix.scaffold import layout
from compatmatrix.scaffold.first_axes import HOST
from compatmatrix.scaffold.pytest_settings import read_pytest_settings
from compatmatrix.scaffold.tox_config import is_error
from compatmatrix.scaffold.tox_import import coverage_limit
from compatmatrix.scaffold.tox_import.carrier import Carrier
from compatmatrix.scaffold.tox_import.commands import Command, read_commands
from compatmatrix.scaffold.tox_import.findings import Findings, LeftOutError, Words
from compatmatrix.scaffold.tox_import.folders import Folders
from compatmatrix.scaffold.tox_import.install_commands import apply_install
from compatmatrix.scaffold.tox_import.install_keys import check_build, packages_of
from compatmatrix.scaffold.tox_import.matrix import ToxEnv
from compatmatrix.scaffold.tox_import.pytest_arguments import Selection, read_pytest_arguments
from compatmatrix.scaffold.tox_import.roles import Role, role_of
from compatmatrix.scaffold.tox_import.source import Source
from compatmatrix.scaffold.tox_import.unittest_arguments import read_unittest_arguments
from compatmatrix.scaffold.tox_import.variables import Variables

_BEFORE = ("extra_setup_commands", "commands_pre")
_MAIN = ("commands", "commands_post")
# These neither prepare for a run of pytest nor need what it leaves.
_INDEPENDENT = (Role.WRAPPED_TESTS, Role.CHECK)
_DECIDE_A_RESULT = (*_INDEPENDENT, Role.OTHER)
_NO_RUN = Command(words=())

Step = tuple[Role, Command]


def translate(source: Source, name: str) -> list[tuple[ToxEnv, Findings]]:
    """Return an environment's cells, each with what it lacks. Raise LeftOutError if it has none."""
    given = source.tox.envs[name]
    is_unlisted = name in source.tox.other_envs
    if is_unlisted and "change_dir" not in given:  # Such as the one that builds the project.
        raise LeftOutError("it is not in env_list")
    for key, value in given.items():
        if is_error(value):
            raise LeftOutError(f"tox cannot give {key}: {value['error']}")
    if given.get("platform") and not re.fullmatch(given["platform"], sys.platform):
        raise LeftOutError(f"it is for the platform {given['platform']}")
    current = Path(os.path.normpath(given["change_dir"]))
    folders = Folders(source.root, source.tox.work_dir, current)
    before = _steps(given, _BEFORE, folders)
    main = _steps(given, _MAIN, folders)
    roles = {role for role, _ in [*before, *main]}
    if is_unlisted and not _only_checks(main):
        raise LeftOutError("it is not in env_list")
    if Role.TESTS in roles:
        cells = _pytest_cells(source, name, folders, [*before, *main])
        # A cell with commands and no `tests` would lose pytest, which must then be a command too.
        if all(env.tests or not env.commands for env, _ in cells):
            return cells
    elif roles.isdisjoint(_DECIDE_A_RESULT):
        if Role.COVERAGE in roles:
            raise LeftOutError(
                "it only reports on the coverage of other environments, "
                "as `compatmatrix coverage` does for cells"
            )
        raise LeftOutError("it has no command that tests or checks anything")
    cell = _Cell(source, name, folders)
    main_decides = any(role in _DECIDE_A_RESULT for role, _ in main)
    if main_decides and Role.TESTS not in roles:
        cell.prepare(before)
        cell.take_commands(main)
    else:
        cell.take_commands([*before, *main])
    cell.account_for_pip_check([*before, *main])
    return [(cell.result(name), cell.findings)]


def _steps(given: dict[str, Any], keys: Words, folders: Folders) -> list[Step]:
    commands = [command for key in keys for command in read_commands(given.get(key, []))]
    return [(role_of(command, folders), command) for command in commands]


def _only_checks(steps: list[Step]) -> bool:
    """Return whether the commands are known checkers. Others may make a release or never end."""
    roles = {role for role, _ in steps}
    return Role.CHECK in roles and roles <= {Role.CHECK, Role.REPORT, Role.PIP_CHECK}


def _pytest_cells(
    source: Source, name: str, folders: Folders, steps: list[Step]
) -> list[tuple[ToxEnv, Findings]]:
    """Return a cell for each run of pytest. The last one also has the environment's checks."""
    runs = [at for at, (role, _) in enumerate(steps) if role is Role.TESTS]
    is_only_run = len(runs) == 1
    cells = []
    for number, at in enumerate(runs, 1):
        cell = _Cell(source, name, folders, steps[at][1])
        cell.prepare([step for step in steps[:at] if step[0] not in _INDEPENDENT])
        cell.select_tests()
        if at == runs[-1]:
            cell.take_commands([step for step in steps[:at] if step[0] in _INDEPENDENT])
        cell.follow_up(steps[runs[-1] + 1 :], is_only_run, is_last_run=at == runs[-1])
        cell.account_for_pip_check(steps)
        label = name if is_only_run else f"{name}-{number}"
        cells.append((cell.result(label), cell.findings))
    return cells


def _python(base_python: list[str]) -> str:
    name = Path(next(iter(base_python), "py")).name.removesuffix(".exe")
    match = re.fullmatch(r"(?:(pypy)|py|c?python)?-?3\.?(\d+)(\.\d+)?(t)?(?:-64)?", name)
    if match and int(match[2]) >= 6:
        pypy, minor, patch, free_threaded = match.groups(default="")
        return f"{pypy}3.{minor}{patch}{free_threaded}"
    if re.fullmatch(r"(py|c?python)3?|3", name):
        return HOST
    raise LeftOutError(f"cells run a named version of CPython or PyPy from 3.6 on, not {name}")


class _Cell:
    """A cell, built up in the order in which tox works. `run` starts its pytest, if it has one."""

    def __init__(self, source: Source, name: str, folders: Folders, run: Command = _NO_RUN) -> None:
        given: dict[str, Any] = source.tox.envs[name]
        self.findings = Findings(gaps=list(source.plugin_gaps))
        self._source = source
        self._given = given
        self._folders = folders
        self._run = run
        self._python = _python(given["base_python"])
        self._selection = Selection()
        self._setup: list[Words] = []
        self._commands: list[Words] = []
        self._carrier = Carrier(name, folders, self.findings, source.tox.text)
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
            if role is Role.CLEAN_UP or role in _DECIDE_A_RESULT:
                self._add_setup(command)
            elif role is Role.COVERAGE and coverage_limit.has_limit(command, self._folders):
                self._carrier.add_gap(command, ", which has a limit on coverage")
            elif role is Role.INSTALL:
                self._install(command)

    def take_commands(self, steps: list[Step]) -> None:
        """Take in commands that are each to be a result."""
        for role, command in steps:
            is_private = self._folders.is_private(" ".join(command.words))
            if role in (Role.REPORT, Role.PIP_CHECK) or (role is Role.CLEAN_UP and is_private):
                continue
            if role is not Role.INSTALL:
                self._add_command(command)
            elif self._commands:
                self._carrier.add_gap(command, ", which changes the packages between two commands")
            else:
                self._install(command)

    def select_tests(self) -> None:
        run = self._run
        self._sync_for(run)
        if run.mark == "!":
            self._carrier.add_gap(run, ", which has to fail")
        read = read_pytest_arguments if run.program == "pytest" else read_unittest_arguments
        self._selection = read(self._carrier.unmasked(run.arguments), self._folders, self.findings)
        if self._folders.runs_in_a_project_folder:
            folder = self._folders.from_root(".")
            self.findings.notices.append(
                f"change_dir: paths were adjusted, but tests start in the root and not in {folder}"
            )
            if run.is_module:
                paths = [folder, self._variables.env.get("PYTHONPATH")]
                self._variables.env["PYTHONPATH"] = os.pathsep.join(filter(None, paths))

    def follow_up(self, steps: list[Step], is_only_run: bool, is_last_run: bool) -> None:
        """Take in the commands after the last tests."""
        is_measured = self._run.coverage_options is None
        # A later command may read these reports, which the cell does not write.
        has_junit = any(word.startswith("--junit") for word in self._run.arguments)
        lacks_reports = has_junit or any(role is Role.COVERAGE for role, _ in steps)
        leaves_the_same = is_only_run and is_measured and not lacks_reports
        for role, command in steps:
            if command.mark == "-" or role in (Role.REPORT, Role.CLEAN_UP, Role.PIP_CHECK):
                continue
            if role in _INDEPENDENT:
                if is_last_run:
                    self._add_command(command)
            elif role is Role.OTHER and leaves_the_same:
                self._add_command(command)
            elif role is not Role.COVERAGE:
                self._carrier.add_gap(command, ", which runs after the tests")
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
                self._carrier.add_gap(command, ", which the lock does not stand in for here")

    def result(self, label: str) -> ToxEnv:
        packages = self._packages
        resolution = self._given.get("uv_resolution") or self._variables.resolution
        if resolution not in ("lowest", "lowest-direct"):  # Under those, `uv sync` locks afresh.
            packages.hold_to_uv_lock(self._source.locked)
        has_pytest = self._run is not _NO_RUN
        # A cell starts `python -m pytest` in the root, which makes every module there importable.
        imports_from_root = self._run.is_module and self._folders.current == self._folders.root
        return ToxEnv(
            name=label,
            python=self._python,
            project=packages.project,
            project_folder=packages.folder,
            deps=tuple(dict.fromkeys(line for line in packages.deps if line != "--pre")),
            groups=tuple(dict.fromkeys(packages.groups)),
            force=tuple(packages.force),
            axis_values=packages.axis_values,
            as_of=self._variables.as_of,
            resolution=resolution,
            prerelease="allow" if "--pre" in packages.deps else None,
            env=self._variables.env,
            pass_env=tuple(self._variables.passed),
            tests=tuple(dict.fromkeys(self._tests())),
            pytest_args=tuple(self._selection.pytest_args),
            python_args=self._run.python_args,
            hides_root=has_pytest and not imports_from_root and not packages.is_editable,
            has_pytest=has_pytest,
            commands=tuple(self._commands),
            setup=(*self.findings.guards(), *self._setup),
            allow_failure=bool(self._given.get("ignore_outcome")) or self._run.mark == "-",
        )

    def _tests(self) -> list[str]:
        """Return the cell's `tests`. Beside `commands`, pytest runs only if there are some.

        They are then where pytest would look by itself, unless its arguments may say otherwise.
        """
        selection = self._selection
        if selection.tests or not self._commands or self._run is _NO_RUN:
            return selection.tests
        arguments = selection.pytest_args
        if "--pyargs" in arguments or any(map(self._folders.exists, arguments)):
            return []
        root = self._folders.root
        return layout.find_tests(root) if read_pytest_settings(root).words("testpaths") else ["."]

    def _add_coverage_limit(self, report: Command, is_only_run: bool) -> None:
        arguments = coverage_limit.limit_arguments(report, self._run, self._folders)
        if arguments is None or not is_only_run or self._folders.runs_in_a_project_folder:
            self._carrier.add_gap(report, ", which has a limit on coverage")
            return
        present = self._selection.pytest_args
        present += [word for word in arguments if word not in present]
        if "pytest-cov" not in map(requirement_name, self._packages.deps):
            self._packages.add(["pytest-cov"])

    def _add_setup(self, command: Command) -> None:
        self._sync_for(command)
        self._setup += self._carrier.for_setup(command)

    def _add_command(self, command: Command) -> None:
        self._sync_for(command)
        self._commands += self._carrier.for_commands(command)

    def _install(self, command: Command) -> None:
        if not apply_install(command, self._packages, self._folders):
            self._carrier.add_gap(command)

    def _sync_for(self, command: Command) -> None:
        options = command.sync_options
        if options is not None and {"--no-sync", "--no-project"}.isdisjoint(options):
            self._packages.add_sync(options)
