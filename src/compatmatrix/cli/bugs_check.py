"""`compatmatrix bugs check`."""

import argparse
import json
import os
import platform
import subprocess
import sys
from pathlib import Path

from compatmatrix.cli import bugs_shared, shared
from compatmatrix.cli.bugs_shared import counted, print_field
from compatmatrix.config.load import Config, load_config
from compatmatrix.config.models import AxisTable
from compatmatrix.diagnose.applicable import Match, match
from compatmatrix.errors import ExitCode, UsageError
from compatmatrix.processes.commands import run_command
from compatmatrix.reports.text import Printer
from compatmatrix.shared.discovery import find_matrix_file
from compatmatrix.shared.installed import installed
from compatmatrix.shipped_files import shipped_folder

EXAMPLES = """
  compatmatrix bugs check             # the active virtual environment
  compatmatrix bugs check freeze.txt  # the output of `pip freeze`, from any machine
"""

_ASK = "import json, platform, sys; print(json.dumps([platform.python_version(), sys.path]))"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "freeze", nargs="?", type=Path, metavar="FREEZE", help="in place of this environment"
    )


def execute(arguments: argparse.Namespace) -> ExitCode:
    out, configs = shared.printer(arguments), _configs(arguments)
    if arguments.freeze:
        source, known, unknown = str(arguments.freeze), *_frozen(arguments.freeze, out)
    else:
        source, known, unknown = *_environment(), set()
    listed, checked = [], []
    for config in configs:
        variables = _variable_axes(config)
        values = {n: os.environ[v] for n, v in variables.items() if v in os.environ}
        facts = known if arguments.freeze else known | values
        for bug_id, bug in config.bugs.items():
            if (bug_id, bug) in checked:  # A project may have started from the shipped registry.
                continue
            checked.append((bug_id, bug))
            if found := match(bug, facts, unknown | set(variables), config.aliases):
                listed.append((bug_id, bug, found))
    listed.sort(key=lambda entry: bool(entry[2].undecided))
    if arguments.json:
        bugs = [
            bugs_shared.bug_json(bug_id, bug) | {"versions": m.versions, "undecided": m.undecided}
            for bug_id, bug, m in listed
        ]
        shared.print_json({"format": 1, "source": source, "bugs": bugs})
        return ExitCode.OK
    for bug_id, bug, found in listed:
        bugs_shared.print_heading(out, bug_id, bug)
        print_field(out, "may apply" if found.undecided else "applies", [_grounds(found)])
        print_field(out, "workaround", [bug.workaround or "none is recorded"])
        out.line()
    maybe = sum(bool(found.undecided) for _, _, found in listed)
    out.line(
        f"{source}: of {counted(len(checked), 'known bug')}, ",
        counted(len(listed) - maybe, "applies", "apply") + f" and {maybe} may" * bool(maybe),
    )
    return ExitCode.OK


def _configs(arguments: argparse.Namespace) -> list[Config]:
    """Each registry goes with the short names of its own matrix file."""
    own = [shared.config(arguments)] if arguments.config or find_matrix_file(".") else []
    return [*own, load_config(shipped_folder() / "compatmatrix.toml")]


def _variable_axes(config: Config) -> dict[str, str]:
    axes = [pair for matrix in config.matrices.values() for pair in matrix.axes.items()]
    return {name: axis.env for name, axis in axes if isinstance(axis, AxisTable) and axis.env}


def _frozen(path: Path, out: Printer) -> tuple[dict[str, str], set[str]]:
    """The versions in the file, and the names whose versions it cannot show."""
    from compatmatrix.config.freeze import read_freeze

    freeze = read_freeze(path)
    for line in freeze.skipped:
        out.warning(f"{path}: left out {line}")
    return freeze.pins, {"python", "platform", *freeze.urls, *freeze.local}


def _environment() -> tuple[str, dict[str, str]]:
    """compatmatrix is often installed as a tool, apart from the environment that is meant."""
    prefix, version, folders = sys.prefix, platform.python_version(), sys.path
    if active := os.environ.get("VIRTUAL_ENV"):
        python = Path(active, "Scripts/python.exe" if os.name == "nt" else "bin/python")
        try:
            reply = run_command(
                [python, "-I", "-c", _ASK], stdout=subprocess.PIPE, check=True, timeout=60
            ).stdout
            prefix, (version, folders) = active, json.loads(reply.splitlines()[-1])
        except (OSError, subprocess.SubprocessError) as error:
            raise UsageError(
                f"VIRTUAL_ENV is {active}, whose Python does not run ({error}); activate another "
                "environment, or give a `pip freeze` file"
            ) from None
    packages = installed(folder for folder in folders if folder != os.getcwd())
    return prefix, packages | {"python": version, "platform": sys.platform}


def _grounds(found: Match) -> str:
    versions = ", ".join(f"{name} {version}" for name, version in found.versions.items())
    doubt = f"if {' and '.join(found.undecided)}" if found.undecided else ""
    return ", ".join(filter(None, [versions, doubt])) or "whatever the versions"
