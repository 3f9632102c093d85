"""The other side: pytest, in an environment that uv makes from the project's own metadata."""

import json
import os
import shutil
from pathlib import Path

from commands import call
from outcomes import Outcomes
from projects import Project
from uv import find_uv_bin
from with_compatmatrix import Cell

from compatmatrix.execute.engine import Engine

_PLUGIN = Path(__file__).resolve().with_name("plugin") / "record_reports.py"
_PYTEST_EXIT_CODES = range(7)
_MILDEST_FIRST = ("passed", "skipped", "failed")


def install_and_test(project: Project, root: Path, cell: Cell, log: Path) -> Outcomes | None:
    """Test a fresh copy of the project on the Python and the axis releases that a cell names.

    The result is None if uv cannot install it.
    """
    environment = root.parent / "environment"
    reports = root.parent / "reports.jsonl"
    variables = {
        "VIRTUAL_ENV": str(environment),
        "PATH": f"{environment / 'bin'}{os.pathsep}{os.environ['PATH']}",
    }
    uv = find_uv_bin()
    # This finds the same build of Python as the cell's, where uv alone would overlook pyenv's.
    python = Engine(root).interpreters.get(cell.python).path
    call([uv, "venv", "--python", python, str(environment)], root, log)
    install = [uv, "pip", "install", *project.install, *cell.pins, "pytest"]
    if call(install, root, log, variables, accepted=(0, 1)).returncode:
        return None

    listed = call([uv, "pip", "list", "--format", "json"], root, log, variables)
    packages = {entry["name"]: entry["version"] for entry in json.loads(listed.stdout)}

    variables.update(project.env)
    for command in project.setup:
        call(command, root, log, variables)
    variables["PYTHONHASHSEED"] = str(cell.hash_seed)
    # PYTHONPATH would not do, since a project may run its tests with `python -I`.
    shutil.copy(_PLUGIN, next(environment.glob("lib/*/site-packages")))
    reports.touch()
    pytest = [*project.pytest, "-p", "record_reports", f"--record-reports={reports}"]
    done = call(pytest, root, log, variables, accepted=_PYTEST_EXIT_CODES)
    shutil.rmtree(environment)
    return Outcomes(green=done.returncode == 0, tests=read_reports(reports), packages=packages)


def read_reports(path: Path) -> dict[str, str]:
    """Return each test's outcome, which is the worst of its setup, call and teardown."""
    tests: dict[str, str] = {}
    for line in path.read_text(encoding="utf-8").splitlines():
        test, outcome = json.loads(line)
        tests[test] = max(tests.get(test, outcome), outcome, key=_MILDEST_FIRST.index)
    return tests
