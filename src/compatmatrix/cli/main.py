# PYTHON_ARGCOMPLETE_OK
"""Parses the command line and turns errors into exit codes.

A command is a module with `EXAMPLES`, `add_arguments(parser)` and `execute(arguments)`. Only the
one that is asked for is imported.
"""

import argparse
import importlib
import io
import logging
import os
import signal
import sys
from collections.abc import Sequence

from compatmatrix import __version__
from compatmatrix.cli import hints
from compatmatrix.errors import CompatmatrixError, ExitCode, UsageError, suggestion

COMMANDS = {
    "init": "write a working matrix file for this project",
    "list": "show the cells",
    "lock": "resolve each environment into locks/, and say what changed",
    "run": "run the tests in every cell",
    "show": "show a recorded run, or one cell's failures, packages and log",
    "diff": "say what changed between two runs",
    "repro": "run one recorded cell again, exactly, in the foreground",
    "bisect": "find the release that broke a cell",
    "bugs": "hold the known bugs against results or an environment",
    "report": "write a recorded run as HTML, Markdown, JUnit or JSON",
    "merge": "join the bundles of shards into one run",
    "export": "put cells in another tool's terms",
    "cache": "show or free disk space",
}


class _Completion(argparse.Action):
    """argcomplete has a command for this, but pipx and `uv tool` put only ours on PATH."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from argcomplete.shell_integration import shellcode

        print(shellcode([parser.prog]))
        parser.exit()


class _Warnings(logging.Handler):
    """Prints what the layers below log."""

    def emit(self, record: logging.LogRecord) -> None:
        from compatmatrix.reports.text import Printer

        Printer(sys.stderr).warning(record.getMessage())


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    logging.getLogger("compatmatrix").handlers = [_Warnings(logging.WARNING)]
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        arguments = _parse(words)
        try:
            return int(arguments.execute(arguments))
        except UsageError as error:
            raise UsageError(f"{error}{hints.for_error(arguments, str(error))}") from None
    except CompatmatrixError as error:
        return _fail(str(error), error.exit_code, words)
    except KeyboardInterrupt:
        return _fail("interrupted", ExitCode.INTERRUPTED, words)
    except BrokenPipeError:  # Such as `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ExitCode.NO_VERDICT
    except OSError as error:
        return _fail(str(error), ExitCode.NO_VERDICT, words)


def _parse(words: list[str]) -> argparse.Namespace:
    ours = words[: words.index("--")] if "--" in words else words
    # `--config` and `--json` may also stand before the command.
    at = 0
    while ours[at : at + 1] and ours[at].startswith(("--config", "--json")):
        at += 2 if ours[at] == "--config" else 1
    name = ours[at] if at < len(ours) else "--help"
    completing = "_ARGCOMPLETE" in os.environ
    if not name.startswith("-") and name not in COMMANDS:
        advice = suggestion(name, COMMANDS, "commands")
        if name in ("help", "version"):
            advice = f"use `{' '.join(['compatmatrix', *ours[at + 1 :]])} --{name}`"
        raise UsageError(f"{name!r} is not a command; {advice}")
    parser = argparse.ArgumentParser(
        prog="compatmatrix",
        description="Test across a matrix of package versions.",
        epilog="Start with `compatmatrix init`. Each command has its own --help, with examples.",
    )
    parser.add_argument("--version", action="version", version=f"compatmatrix {__version__}")
    parser.add_argument(
        "--completion", action=_Completion, nargs=0, help="print a script for bash or zsh to eval"
    )
    commands = parser.add_subparsers(metavar="COMMAND")
    for command, summary in COMMANDS.items():
        sub = commands.add_parser(
            command,
            help=summary,
            description=f"{summary[0].upper()}{summary[1:]}.",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        if command == name or completing:
            module = importlib.import_module(f"compatmatrix.cli.{command}")
            sub.epilog = f"examples:{module.EXAMPLES}"
            sub.set_defaults(execute=module.execute)
            module.add_arguments(sub)
    if completing:
        import argcomplete

        argcomplete.autocomplete(parser)
    reordered = [*ours[at:], *ours[:at]] if name in COMMANDS else [name]
    arguments, left = parser.parse_known_args(reordered)
    if name not in COMMANDS:
        raise UsageError(f"{name!r} stands where the command should; see `compatmatrix --help`")
    # argparse stops filling a list of positionals at the first option after it.
    if left and isinstance(getattr(arguments, "cells", None), list):
        arguments.cells += [word for word in left if not word.startswith("-")]
        left = [word for word in left if word.startswith("-")]
    if left:
        known = (
            _usage(commands.choices[name], reordered[1:])
            .replace("[", " ")
            .replace("]", " ")
            .split()
        )
        advice = suggestion(left[0], [word for word in known if word[0] == "-"], "options")
        hint = hints.for_option(arguments, left[0])
        raise UsageError(f"`{name}` does not take {left[0]!r}; {advice}{hint}")
    if len(ours) + 1 < len(words):
        if not hasattr(arguments, "pytest_args"):
            raise UsageError(f"`{name}` runs no tests, so it takes nothing after --")
        arguments.pytest_args = tuple(words[len(ours) + 1 :])
    return arguments


def _usage(parser: argparse.ArgumentParser, words: list[str]) -> str:
    """That of the subcommand in `words`, if the command has subcommands."""
    for action in parser._actions:
        if isinstance(action.choices, dict) and (found := set(words) & set(action.choices)):
            return str(action.choices[min(found, key=words.index)].format_usage())
    return parser.format_usage()


def _fail(message: str, code: ExitCode, words: list[str]) -> int:
    from compatmatrix.cli.shared import print_json
    from compatmatrix.redaction import Redactor
    from compatmatrix.reports.text import Printer

    message = Redactor({})(message).encode(errors="backslashreplace").decode()
    Printer(sys.stderr).line(("error: ", "bold red"), message)
    if "--json" in words:
        status = "cancelled" if code == ExitCode.INTERRUPTED else "error"
        print_json({"format": 1, "status": status, "message": message})
    return code
