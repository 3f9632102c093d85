"""The `bugs check` job: which known bugs apply to an environment, or to a `pip freeze` file."""

import json
import os
import subprocess
import sys
from pathlib import Path

import msgspec
from msgspec.structs import asdict

from compatmatrix.config.freeze import read_freeze
from compatmatrix.config.load import Config, load_config
from compatmatrix.config.models import AxisTable, Bug
from compatmatrix.diagnose.applicable import match, producer_names
from compatmatrix.errors import UsageError
from compatmatrix.jobs.bug_document import BugDocument
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.processes.commands import run_command
from compatmatrix.shared import pythons
from compatmatrix.shared.installed import installed
from compatmatrix.shipped_files import shipped_folder

_ASK = (
    "import json, runpy, sys; "
    "print(json.dumps([runpy.run_path(sys.argv[1])['running_python'](), sys.path]))"
)


class ApplicableBug(BugDocument, frozen=True, kw_only=True):
    versions: dict[str, str]
    """The versions of what the bug's conditions name."""
    undecided: tuple[str, ...]
    """The conditions that could not be checked. With any, the bug only may apply."""


class BugCheck(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    source: str
    """The environment's folder, or the freeze file."""
    bugs: list[ApplicableBug]
    bugs_checked: int
    warnings: list[str]


class _Packages(msgspec.Struct, frozen=True):
    source: str
    versions: dict[str, str]
    unknown: set[str] = set()
    """The names whose versions the source cannot show."""
    warnings: list[str] = []


def check_bugs(invocation: Invocation, freeze: Path | None) -> BugCheck:
    """Hold the project's registry, and the shipped one, against a freeze or this environment."""
    configs = [invocation.config()] if invocation.has_matrix_file() else []
    shipped = load_config(shipped_folder() / "compatmatrix.toml")
    configs.append(shipped)
    packages = _frozen(freeze) if freeze else _active_environment()
    # An environment does not say where its files were made.
    unknown = packages.unknown.union(*map(producer_names, configs))
    applicable = []
    checked: list[tuple[str, Bug]] = []
    # Each registry goes with the short names and the variables of its own matrix file.
    for config in configs:
        variables = _variable_axes(config)
        facts = dict(packages.versions)
        if not freeze:
            facts |= {axis: os.environ[v] for axis, v in variables.items() if v in os.environ}
        for bug_id, bug in config.bugs.items():
            if (bug_id, bug) in checked:  # A project may have started from the shipped registry.
                continue
            checked.append((bug_id, bug))
            found = match(bug, facts, unknown | set(variables), config.aliases)
            # A shipped entry that names none of these packages would be listed for everybody.
            if found and (found.versions or config is not shipped):
                applicable.append(ApplicableBug(**asdict(bug), **asdict(found), id=bug_id))
    return BugCheck(
        source=packages.source,
        bugs=sorted(applicable, key=lambda bug: bool(bug.undecided)),
        bugs_checked=len(checked),
        warnings=packages.warnings,
    )


def _variable_axes(config: Config) -> dict[str, str]:
    """Return the variable that each axis sets, for the axes that set one."""
    axes = [pair for matrix in config.matrices.values() for pair in matrix.axes.items()]
    return {name: axis.env for name, axis in axes if isinstance(axis, AxisTable) and axis.env}


def _frozen(path: Path) -> _Packages:
    freeze = read_freeze(path)
    unknown = {"python", "platform", *freeze.urls, *freeze.local}
    warnings = [f"{path}: left out {line}" for line in freeze.skipped]
    return _Packages(str(path), freeze.pins, unknown, warnings)


def _active_environment() -> _Packages:
    """Read the activated environment, since compatmatrix is often installed apart, as a tool."""
    if prefix := os.environ.get("VIRTUAL_ENV"):
        python, folders = _ask_python(prefix)
    else:
        prefix = sys.prefix
        python = pythons.running_python()
        folders = sys.path
    versions = installed(folder for folder in folders if folder != os.getcwd())
    return _Packages(prefix, versions | {"python": python, "platform": sys.platform})


def _ask_python(prefix: str) -> tuple[str, list[str]]:
    """Return the version and the import path of an environment's Python."""
    python = Path(prefix, "Scripts/python.exe" if os.name == "nt" else "bin/python")
    try:
        done = run_command(
            [python, "-I", "-c", _ASK, pythons.__file__],
            stdout=subprocess.PIPE,
            check=True,
            timeout=60,
        )
    except (OSError, subprocess.SubprocessError) as error:
        raise UsageError(
            f"VIRTUAL_ENV is {prefix}, whose Python does not run ({error}); activate another "
            "environment, or give a `pip freeze` file"
        ) from None
    version, folders = json.loads(done.stdout.splitlines()[-1])
    return version, folders
