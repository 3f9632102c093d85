"""One recorded cell in the terminal: its packages, tests and failures in full."""

from pathlib import Path

from compatmatrix.files import relative_path
from compatmatrix.history.store import COVERAGE_DATA, REPORTS_FOLDER, RunStore
from compatmatrix.history.triage import changes_since_passed
from compatmatrix.reports.layout import field, field_lines, folded
from compatmatrix.reports.measurements import measured
from compatmatrix.reports.progress import in_brackets, notes, status_word
from compatmatrix.reports.text import STYLES, Printer, Span, command
from compatmatrix.reports.wording import blame_text, failure_parts
from compatmatrix.results.causes import short_headline
from compatmatrix.results.pairs import lacks_only_artifacts, producer_versions
from compatmatrix.results.record import RED_OUTCOMES, CellResult, Run, TestResult
from compatmatrix.words import counted


def print_cell(
    out: Printer, run: Run, cell: CellResult, store: RunStore | None, source: str | None = None
) -> None:
    """Print all that is recorded of a cell. `source` is the run or bundle that the user named."""
    _print_heading(out, run, cell)
    if cell.packages:
        pins = [f"{name}=={version}" for name, version in sorted(cell.packages.items())]
        field(out, "packages", pins)
    _print_pairing(out, run, cell)
    if cell.env:
        field(out, "variables", [f"{name}={value}" for name, value in sorted(cell.env.items())])
    if cell.is_red:
        since = changes_since_passed(run, cell, store)
        if since:
            print_changes(out, *since)
    if cell.tests:
        _print_tests(out, cell)
    out.line()
    if cell.producer and lacks_only_artifacts(cell):
        run_option = ["--run", source] if source else []
        out.line((command(run.config, "show", cell.producer, *run_option), "cyan"))
    elif cell.is_red and cell.tests:
        words = ["repro", cell.id]
        if source:
            words += ["--from", source]
        out.line((command(run.config, *words), "cyan"))


def print_changes(out: Printer, run_id: str, changes: list[str]) -> None:
    field(out, "passed in", [f"run {run_id}"])
    field(out, "changed", changes or ["no package: look at the code, the data or the machine"])


def print_paths(out: Printer, folder: Path) -> None:
    names = {
        "log": "log.txt",
        "kept files": "files",
        "coverage data": COVERAGE_DATA,
        "reports": REPORTS_FOLDER,
    }
    for label, name in names.items():
        path = folder / name
        if path.exists():
            out.line((f"{label}: {relative_path(path)}", "dim"))


def _print_heading(out: Printer, run: Run, cell: CellResult) -> None:
    out.line((cell.id, "bold"), "  ", status_word(cell), in_brackets(notes(cell)))
    out.line("  ", folded(out, cell.message, 2))
    for reason in cell.reasons:
        out.block(reason, 2, "dim")
    how = "" if cell.never_ran else f", Python {cell.python}, hash seed {cell.hash_seed}"
    out.line((f"  run {run.run}{how}", "dim"))
    if cell.not_cached:
        out.line("  ", folded(out, f"not cached: {cell.not_cached}", 2))
    for warning in cell.warnings:
        out.warning(warning)


def _print_pairing(out: Printer, run: Run, cell: CellResult) -> None:
    if cell.producer:
        field(out, "producer", [cell.producer])
    versions = sorted(producer_versions(cell, run.aliases).items())
    if versions:
        field(out, "made with", [f"{name}=={version}" for name, version in versions])
    if cell.artifacts:
        sizes = [f"{one.name} ({counted(one.bytes, 'byte')})" for one in cell.artifacts]
        field(out, "artifacts", sizes)


def _print_tests(out: Printer, cell: CellResult) -> None:
    out.line(("\ntests", "bold"))
    out.table([_test_row(cell, test) for test in cell.tests], indent=2)
    for test in cell.tests:
        if test.outcome in RED_OUTCOMES or test.outcome == "flaky":
            _print_failure(out, test)


def _test_row(cell: CellResult, test: TestResult) -> list[Span]:
    description = test.id
    if test.lacks_artifact:
        reason = "" if test.message in cell.message else f": {test.message[:400]}"
        description += f"  not made{reason} {test.url or ''}"
    elif test.bug:
        description += f"  {test.bug} {test.url or ''}"
    elif test.message and test.outcome not in RED_OUTCOMES:
        description += f"  {short_headline(test)[:200]}"
    if test.measurements:
        description += f"  {', '.join(measured([test]))}"
    return [(test.outcome, STYLES[test.outcome]), description]


def _print_failure(out: Printer, test: TestResult) -> None:
    stage = f" at {test.stage}" if test.stage else ""
    out.line("\n", (test.id, "bold"), " ", (test.outcome + stage, STYLES[test.outcome]))
    if test.blame:
        field_lines(out, "blame", [blame_text(test.blame)])
    for part in failure_parts(test):
        out.block(part, 2)
    output = test.output.strip()
    if output:
        out.line(("  output:", "dim"))
        out.block(output, 4)
