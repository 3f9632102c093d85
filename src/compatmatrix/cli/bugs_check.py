"""`compatmatrix bugs check`."""

import argparse
from pathlib import Path

from compatmatrix.cli import shared
from compatmatrix.cli.bugs_view import print_field, print_heading
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.bugs_check import ApplicableBug, BugCheck, check_bugs
from compatmatrix.words import counted

EXAMPLES = """
  compatmatrix bugs check             # the active virtual environment
  compatmatrix bugs check freeze.txt  # the output of `pip freeze`, from any machine
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "freeze", nargs="?", type=Path, metavar="FREEZE", help="in place of this environment"
    )


def execute(arguments: argparse.Namespace) -> ExitCode:
    result = check_bugs(shared.invocation(arguments), arguments.freeze)
    out = shared.printer(arguments)
    for warning in result.warnings:
        out.warning(warning)
    if arguments.json:
        shared.print_json(result)
        return ExitCode.OK
    for bug in result.bugs:
        print_heading(out, bug)
        print_field(out, "may apply" if bug.undecided else "applies", [_grounds(bug)])
        print_field(out, "workaround", [bug.workaround or "none is recorded"])
        out.line()
    out.line(_summary(result))
    return ExitCode.OK


def _grounds(bug: ApplicableBug) -> str:
    grounds = [f"{name} {version}" for name, version in bug.versions.items()]
    if bug.undecided:
        grounds.append(f"if {' and '.join(bug.undecided)}")
    return ", ".join(grounds) or "whatever the versions"


def _summary(result: BugCheck) -> str:
    undecided = sum(bool(bug.undecided) for bug in result.bugs)
    applying = counted(len(result.bugs) - undecided, "applies", "apply")
    summary = f"{result.source}: of {counted(result.bugs_checked, 'known bug')}, {applying}"
    return f"{summary} and {undecided} may" if undecided else summary
