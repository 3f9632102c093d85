# PYTHON_ARGCOMPLETE_OK
"""Parses the command line and turns errors into exit codes.

A command is a module with `EXAMPLES`, `add_arguments(parser)` and `execute(arguments)`. Only the
one that is asked for is imported.
"""

import argparse
import contextlib
import gc
import importlib
import io
import os
import re
import signal
import sys
from collections.abc import Iterator, Sequence

from compatmatrix import __version__
from compatmatrix.cli import hints
from compatmatrix.cli.log import show_log
from compatmatrix.errors import CompatmatrixError, ExitCode, UsageError, suggestion

COMMANDS = {
    "init": "write a working matrix file for this project",
    "list": "show the cells",
    "lock": "resolve each environment into locks/, and say what changed",
    "run": "run the tests in every cell",
    "watch": "run the tests again after each edit",
    "check": "find where a model file works, and which operator breaks it",
    "show": "show a recorded run, or one cell's failures, packages and log",
    "diff": "say what changed between two runs",
    "repro": "run one recorded cell again, exactly, in the foreground",
    "env": "make a lasting environment of one cell, for an editor or debugger",
    "exec": "run one command in one cell",
    "bisect": "find the release that broke a cell",
    "bounds": "test the project's lower bounds, and find the true ones",
    "downstream": "find the dependents that your working tree would break",
    "bugs": "hold the known bugs against results or an environment",
    "report": "write a recorded run as HTML, Markdown, JUnit or JSON",
    "coverage": "combine the coverage of all the cells of a run",
    "merge": "join the bundles of shards into one run",
    "export": "put cells in another tool's terms",
    "cache": "show or free disk space",
}
_COMMON_OPTIONS = ("--config", "--json", "--verbose")


class _Completion(argparse.Action):
    """argcomplete has a command for this, but pipx and `uv tool` put only ours on PATH."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        from argcomplete.shell_integration import shellcode

        print(shellcode([parser.prog]))
        parser.exit()


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with _without_collections():
            arguments = _parse(words)
        show_log(arguments.verbose)
        try:
            return int(arguments.execute(arguments))
        except UsageError as error:
            raise UsageError(f"{error}{hints.for_error(arguments, error)}") from None
    except CompatmatrixError as error:
        return _fail(str(error), error.exit_code, words)
    except KeyboardInterrupt:
        return _fail("interrupted", ExitCode.INTERRUPTED, words)
    except BrokenPipeError:  # Such as `| head`.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return ExitCode.NO_VERDICT
    except OSError as error:
        return _fail(str(error), ExitCode.NO_VERDICT, words)


@contextlib.contextmanager
def _without_collections() -> Iterator[None]:
    """Spare the garbage collector the modules that a command imports, which all last to the end."""
    gc.disable()
    try:
        yield
    finally:
        gc.freeze()
        gc.enable()


def _parse(words: list[str]) -> argparse.Namespace:
    ours = _before_dashes(words)
    for_pytest = words[len(ours) + 1 :]
    name, rest = _find_command(ours)
    parser, subparsers = _parser(name)
    if "_ARGCOMPLETE" in os.environ:
        import argcomplete

        argcomplete.autocomplete(parser)
    if name not in COMMANDS:
        parser.parse_known_args([name])  # This exits for --help, --version and --completion.
        raise UsageError(f"{name!r} stands where the command should; see `compatmatrix --help`")
    arguments, unknown = parser.parse_known_args([name, *rest])
    # argparse stops filling a list of positionals at the first option after it.
    for dest in ("cells", "projects"):
        if isinstance(given := getattr(arguments, dest, None), list):
            setattr(arguments, dest, given + [word for word in unknown if not word.startswith("-")])
            unknown = [word for word in unknown if word.startswith("-")]
    if unknown:
        options = re.findall(r"(?<![\w-])--?[\w-]+", _usage(subparsers[name], rest))
        advice = suggestion(unknown[0], options, "options")
        hint = hints.for_option(arguments, unknown[0])
        raise UsageError(f"`{name}` does not take {unknown[0]!r}; {advice}{hint}")
    if hasattr(arguments, "command_words"):
        arguments.command_words = tuple(for_pytest)
    elif for_pytest:
        if not hasattr(arguments, "pytest_args"):
            raise UsageError(f"`{name}` runs no tests, so it takes nothing after --")
        arguments.pytest_args = tuple(for_pytest)
    return arguments


def _before_dashes(words: list[str]) -> list[str]:
    return words[: words.index("--")] if "--" in words else words


def _find_command(words: list[str]) -> tuple[str, list[str]]:
    """Return the command's name and its arguments. The common options may stand before the name."""
    position = 0
    while position < len(words) and words[position].startswith(_COMMON_OPTIONS):
        position += 2 if words[position] == "--config" else 1
    if position >= len(words):
        return "--help", []
    name = words[position]
    after = words[position + 1 :]
    if not name.startswith("-") and name not in COMMANDS:
        advice = suggestion(name, COMMANDS, "commands")
        if name in ("help", "version"):
            advice = f"use `{' '.join(['compatmatrix', *after])} --{name}`"
        raise UsageError(f"{name!r} is not a command; {advice}")
    return name, [*after, *words[:position]]


def _parser(name: str) -> tuple[argparse.ArgumentParser, dict[str, argparse.ArgumentParser]]:
    """Return the parser and those of the commands. Only the named one is given its arguments."""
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
        if command == name or "_ARGCOMPLETE" in os.environ:
            module = importlib.import_module(f"compatmatrix.cli.{command}")
            sub.epilog = f"examples:{module.EXAMPLES}"
            sub.set_defaults(execute=module.execute)
            module.add_arguments(sub)
    return parser, commands.choices


def _usage(parser: argparse.ArgumentParser, words: list[str]) -> str:
    """Return the usage of a command, or of its subcommand in `words` if it has subcommands."""
    for action in parser._actions:
        if isinstance(action.choices, dict) and (found := set(words) & set(action.choices)):
            return str(action.choices[min(found, key=words.index)].format_usage())
    return parser.format_usage()


def _fail(message: str, code: ExitCode, words: list[str]) -> int:
    from compatmatrix.cli.shared import print_json
    from compatmatrix.jobs.error_document import error_document
    from compatmatrix.redaction import Redactor
    from compatmatrix.reports.text import Printer

    message = Redactor({})(message).encode(errors="backslashreplace").decode()
    Printer(sys.stderr).line(("error: ", "bold red"), message)
    if "--json" in _before_dashes(words):
        print_json(error_document(message, code))
    return code
