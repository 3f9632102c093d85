"""The command line, in a process forked from one that has already imported it.

The tests give it about two thousand commands, and importing is a quarter of a typical one's time.
"""

import multiprocessing
import os
import pkgutil
import sys
import tempfile
from pathlib import Path

import compatmatrix

IS_AVAILABLE = sys.platform == "linux"
# An interpreter reads these as it starts, so a fork would ignore a test's own values.
_READ_AT_START = ("PYTHON", "LANG", "LC_", "TZ", "COLUMNS")
_NOT_PRELOADED = (
    "compatmatrix.modelcheck",
    "compatmatrix.testing",
    "compatmatrix.execute.cluster",
    "compatmatrix.api",
)


def _start_up_variables(env):
    names = [name for name in env if name.startswith(_READ_AT_START)]
    return {name: env[name] for name in names if name != "PYTHONDONTWRITEBYTECODE"}


_OWN_VARIABLES = _start_up_variables(os.environ)


def can_run(env):
    return IS_AVAILABLE and _start_up_variables(env) == _OWN_VARIABLES


def run(arguments, cwd, env, timeout):
    """Return the command's exit code, its standard output and its standard error."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_modules())
    with tempfile.TemporaryDirectory() as folder:
        outputs = [Path(folder, "out"), Path(folder, "err")]
        process = context.Process(target=_command, args=(arguments, cwd, env, outputs))
        process.start()
        try:
            process.join(timeout)
            assert process.exitcode is not None, f"{arguments} did not end in {timeout} s"
        finally:
            process.kill()
        return process.exitcode, *(path.read_text(encoding="utf-8") for path in outputs)


def _modules():
    package = Path(compatmatrix.__file__).parent
    files = [path.relative_to(package.parent) for path in package.rglob("[!_]*.py")]
    names = [".".join(file.with_suffix("").parts) for file in files]
    return ["filelock", "platformdirs", *(n for n in names if not n.startswith(_NOT_PRELOADED))]


def _command(arguments, cwd, env, outputs):
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    for descriptor, path in enumerate(outputs, 1):
        os.dup2(os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND), descriptor)
    sys.exit(pkgutil.resolve_name("compatmatrix.cli.main:main")(arguments))
