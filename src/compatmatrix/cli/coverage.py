"""`compatmatrix coverage`."""

import argparse
from pathlib import Path

from compatmatrix.cli import shared
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.coverage import Coverage, CoverageOptions, coverage
from compatmatrix.reports.layout import folded
from compatmatrix.reports.text import STYLES, Printer
from compatmatrix.words import abbreviate, counted

EXAMPLES = """
  compatmatrix coverage                   # after `compatmatrix run -- --cov`
  compatmatrix coverage --fail-under 90 --xml coverage.xml
  compatmatrix coverage --run nightly.zip
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--run", metavar="RUN", help="a run's id or a unique part of it, or a bundle")
    add(
        "--fail-under",
        type=float,
        metavar="N",
        help="exit with 1 if the total is under N percent (default: coverage.py's fail_under)",
    )
    add("--xml", type=Path, metavar="FILE", help="also write coverage.py's XML report")
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    options = CoverageOptions(run=arguments.run, fail_under=arguments.fail_under, xml=arguments.xml)
    result = coverage(shared.invocation(arguments), options)
    out = shared.printer(arguments)
    out.line(result.table)
    _print_gaps(out, result)
    for warning in result.warnings:
        out.warning(warning)
    out.line((f"wrote {' and '.join(filter(None, [result.data_file, result.xml]))}", "dim"))
    status = (result.status, STYLES[result.status])
    out.line(status, f": {_summary(result)}  ", (f"run {result.run}", "dim"))
    if arguments.json:
        shared.print_json(result)
    return result.exit_code


def _print_gaps(out: Printer, result: Coverage) -> None:
    by_reason: dict[str, list[str]] = {}
    for cell in result.missing:
        by_reason.setdefault(cell.reason, []).append(cell.cell)
    for reason, cells in by_reason.items():
        out.line(("no data", "yellow"), f" ({reason})")
        out.line("  ", folded(out, ", ".join(cells), 2))
    if result.outside:
        out.line(("not counted", "yellow"), " (no source in the checkout)")
        out.line("  ", folded(out, abbreviate(result.outside, limit=10), 2))


def _summary(result: Coverage) -> str:
    cells = counted(len(result.cells) + len(result.missing), "cell")
    if result.missing:
        cells = f"{len(result.cells)} of {cells}"
    if result.status == "error":
        return f"the total is incomplete, since it is that of {cells}"
    if result.status == "failed":
        return f"the total of {cells} is under {result.fail_under:g}%"
    if result.fail_under:
        return f"the total of {cells} reaches {result.fail_under:g}%"
    return f"combined {cells}"
