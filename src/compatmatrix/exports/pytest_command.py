"""The command that runs a cell's tests where compatmatrix is not there to start them."""

import re

from compatmatrix.exports.suite_files import PLUGIN
from compatmatrix.plan.cells import Cell
from compatmatrix.shared.protocol import SETTINGS_VARIABLE

_IGNORES_PYTHONPATH = re.compile(r"-[bBdOPqRsSuvx]*[EI]")
_DROP_WORKING_FOLDER = "sys.path = list(filter(None, sys.path))"
_ADD_PLUGIN_FOLDER = f'sys.path.append(os.path.dirname(os.environ["{SETTINGS_VARIABLE}"]))'
_RUN_PYTEST = 'runpy.run_module("pytest", run_name="__main__", alter_sys=True)'


def pytest_command(cell: Cell, with_plugin: bool, hide_working_folder: bool = False) -> list[str]:
    """Return the words of the command.

    `python -m` puts the working folder first on the path, where a checkout would hide the installed
    project. `hide_working_folder` prevents that.
    """
    steps = []
    if hide_working_folder:
        steps.append(_DROP_WORKING_FOLDER)
    if with_plugin and any(map(_IGNORES_PYTHONPATH.match, cell.python_args)):
        steps.append(_ADD_PLUGIN_FOLDER)

    if not steps:
        start = ["python", *cell.python_args, "-m", "pytest"]
    elif not cell.python_args:
        start = ["pytest"]
    else:
        program = "; ".join(["import os, runpy, sys", *steps, _RUN_PYTEST])
        start = ["python", *cell.python_args, "-c", program]
    plugin = ["-p", PLUGIN] if with_plugin else []
    return [*start, *plugin, *cell.tests, *cell.pytest_args]
