"""`compatmatrix report`."""

import argparse
import sys

from compatmatrix.cli import shared
from compatmatrix.errors import ExitCode, UsageError
from compatmatrix.jobs.report import ReportOptions, report
from compatmatrix.reports.formats import FORMAT_BY_SUFFIX
from compatmatrix.reports.text import Printer

EXAMPLES = """
  compatmatrix report --format html -o report.html
  compatmatrix report --format junit --run nightly.zip
  compatmatrix report --format markdown --column 'LSTM=*lstm*' --column 'Dense=*dense*'
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)
    add = parser.add_argument
    add("--format", choices=list(FORMAT_BY_SUFFIX.values()), help="default: by the suffix of FILE")
    add("-o", "--output", type=shared.output_path, metavar="FILE", help="default: standard output")
    add(
        "--run",
        metavar="RUN_OR_BUNDLE",
        help="a run's id or a unique part of it, 'previous', or a bundle (default: the last run)",
    )
    add(
        "--column",
        action="append",
        default=[],
        metavar="NAME=GLOB",
        help="in Markdown, a column for the tests whose ids match (repeatable)",
    )
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    options = ReportOptions(
        run=arguments.run,
        selection=shared.selection(arguments),
        format=_format(arguments),
        output=arguments.output,
        columns=_column_globs(arguments.column),
    )
    result = report(shared.invocation(arguments), options)
    if isinstance(result.text, str):
        shared.print_text(result.text)
        return ExitCode.OK
    Printer(sys.stderr).line(f"wrote {result.output}")
    if arguments.json:
        shared.print_json(result)
    return ExitCode.OK


def _format(arguments: argparse.Namespace) -> str | None:
    """Return the format that was asked for. Where nothing else names one, --json does."""
    kind: str | None = arguments.format
    if not arguments.json:
        return kind
    if arguments.output:
        return kind or FORMAT_BY_SUFFIX.get(arguments.output.suffix, "json")
    if kind not in (None, "json"):
        raise UsageError(f"--json keeps standard output for JSON; give the {kind} report -o FILE")
    return "json"


def _column_globs(options: list[str]) -> dict[str, list[str]]:
    globs: dict[str, list[str]] = {}
    for option in options:
        name, _, glob = (part.strip() for part in option.partition("="))
        if not name or not glob:
            raise UsageError(f"--column {option!r} is not NAME=GLOB, such as 'LSTM=*lstm*'")
        globs.setdefault(name, []).append(glob)
    return globs
