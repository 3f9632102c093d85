"""`compatmatrix bounds`."""

import argparse

from compatmatrix.cli import shared
from compatmatrix.diagnose.bisect.view import SearchProgress
from compatmatrix.diagnose.bounds.answer import Bound, Bounds, CellAtBounds
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.bounds import BoundsOptions, bounds
from compatmatrix.reports.text import Printer, Span
from compatmatrix.words import abbreviate, counted

EXAMPLES = """
  compatmatrix bounds          # in CI: exit 1 if a declared lower bound is false
  compatmatrix bounds --write  # put the true bounds in pyproject.toml
"""
_STYLES = {"holds": "green", "false": "bold red", "missing": "yellow", "unproven": "yellow"}
_SHOWN = 3
_LONGEST_REASON = 300


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)
    parser.add_argument(
        "--write", action="store_true", help="correct false and missing bounds in pyproject.toml"
    )
    parser.add_argument("--no-cache", action="store_true", help="run remembered probes again")
    parser.set_defaults(pytest_args=())
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    options = BoundsOptions(
        selection=shared.selection(arguments),
        pytest_args=arguments.pytest_args,
        write=arguments.write,
        use_cache=not arguments.no_cache,
    )
    out = shared.printer(arguments)
    with SearchProgress(out) as progress:
        result = bounds(shared.invocation(arguments), options, progress)
    _print(out, result, options.write)
    if arguments.json:
        shared.print_json(result)
    return result.exit_code


def _print(out: Printer, result: Bounds, write: bool) -> None:
    out.line()
    if not result.bounds:
        label = "no answer: " if result.status == "inconclusive" else ""
        out.line((label, "bold yellow"), result.message)
        return
    rows: list[list[Span]] = [[(title, "dim") for title in ("requirement", "lowest passing", "")]]
    for bound in result.bounds:
        status = (bound.status, _STYLES.get(bound.status, "dim"))
        rows.append([_title(bound), bound.lowest_passing or "-", status])
    out.table(rows)
    for bound in result.bounds:
        _print_details(out, bound)
    if result.cells:
        out.line()
    for cell in result.cells:
        _print_cell(out, cell)
    if written := sum(bound.written for bound in result.bounds):
        out.line(f"{counted(written, 'bound')} written to pyproject.toml")
    elif not write and any(bound.corrected for bound in result.bounds):
        out.line("`compatmatrix bounds --write` puts the true bounds in pyproject.toml")


def _title(bound: Bound) -> str:
    return f"{bound.requirement} (extra {bound.extra})" if bound.extra else bound.requirement


def _print_details(out: Printer, bound: Bound) -> None:
    rows: list[list[Span]] = []
    if failing := bound.failing:
        others = [f"{name} {version}" for name, version in failing.together_with.items()]
        company = f", only together with {' and '.join(others)}" if others else ""
        rows.append(["fails", f"{failing.version}, in {failing.cell}{company}"])
        rows.append(["error", (failing.error, "red")])
    by_reason: dict[str, list[str]] = {}
    for version, reason in reversed(bound.passed_over.items()):
        by_reason.setdefault(reason, []).append(version)
    for reason, versions in list(by_reason.items())[:_SHOWN]:
        rows.append(["passed over", f"{abbreviate(versions, _SHOWN)}: {reason[:_LONGEST_REASON]}"])
    if bound.corrected:
        rows.append(["written" if bound.written else "should be", (bound.corrected, "green")])
    if bound.message:
        rows.append(["note", bound.message])
    if rows:
        out.line()
        out.line((_title(bound), "bold"))
        out.table(rows, 2)


def _print_cell(out: Printer, cell: CellAtBounds) -> None:
    releases = ", ".join(f"{name} {version}" for name, version in cell.together.items())
    out.line(f"{cell.id} passes with {releases}")
    if cell.skipped:
        out.warning(
            f"{counted(len(cell.skipped), 'test')} that the newest releases pass did not count "
            f"there, being skipped or known bugs: {abbreviate(cell.skipped, _SHOWN)}"
        )
