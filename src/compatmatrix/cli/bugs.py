"""`compatmatrix bugs`: one module a subcommand."""

import argparse

from compatmatrix.cli import bugs_audit, bugs_check, bugs_list, bugs_suggest, shared
from compatmatrix.errors import ExitCode

EXAMPLES = """
  compatmatrix bugs list
  compatmatrix bugs audit -m conversion
  compatmatrix bugs suggest >> known-bugs.toml
  compatmatrix bugs check freeze.txt
"""

_SUBCOMMANDS = {
    "list": (bugs_list, "show each bug, its link, and the cells and tests that it covers"),
    "audit": (bugs_audit, "run what skips hide, and report entries and guards that are wrong"),
    "suggest": (bugs_suggest, "print entries for a run's unexplained failures"),
    "check": (bugs_check, "say which bugs apply to this environment or to a `pip freeze` file"),
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    described = {name: (text, module.EXAMPLES) for name, (module, text) in _SUBCOMMANDS.items()}
    for name, sub in shared.add_subcommands(parser, "subcommand", described).items():
        _SUBCOMMANDS[name][0].add_arguments(sub)


def execute(arguments: argparse.Namespace) -> ExitCode:
    return ExitCode(_SUBCOMMANDS[arguments.subcommand][0].execute(arguments))
