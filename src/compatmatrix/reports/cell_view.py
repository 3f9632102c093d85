"""One recorded cell in the terminal: its packages, tests and failures in full."""

from pathlib import Path

from compatmatrix.files import relative_path
from compatmatrix.reports.layout import field, folded
from compatmatrix.reports.progress import notes, status_word
from compatmatrix.reports.text import STYLES, Printer, command
from compatmatrix.results.causes import short_headline
from compatmatrix.results.record import RED_OUTCOMES, CellResult, Run, TestResult
from compatmatrix.results.store import COVERAGE_DATA, REPORTS_FOLDER, RunStore
from compatmatrix.results.triage import changes_since_passed


def print_cell(
    out: Printer, run: Run, cell: CellResult, store: RunStore | None, source: str | None = None
) -> None:
    """`source` is the run or bundle that the user named."""
    extra = "; ".join(notes(cell))
    out.line((cell.id, "bold"), "  ", status_word(cell), f" ({extra})" if extra else "")
    out.line("  ", folded(out, cell.message, 2))
    for reason in cell.reasons:
        out.block(reason, 2, "dim")
    out.line((f"  run {run.run}, Python {cell.python}, hash seed {cell.hash_seed}", "dim"))
    if cell.not_cached:
        out.line("  ", folded(out, f"not cached: {cell.not_cached}", 2))
    for warning in cell.warnings:
        out.warning(warning)
    if cell.packages:
        field(out, "packages", [f"{name}=={v}" for name, v in sorted(cell.packages.items())])
    if cell.env:
        field(out, "variables", [f"{name}={value}" for name, value in sorted(cell.env.items())])
    if cell.is_red and (since := changes_since_passed(run, cell, store)):
        print_changes(out, *since)
    if cell.tests:
        out.line(("\ntests", "bold"))
        out.table([[(t.outcome, STYLES[t.outcome]), t.id + _note(t)] for t in cell.tests], indent=2)
    for test in (test for test in cell.tests if test.outcome in {*RED_OUTCOMES, "flaky"}):
        _failure(out, test)
    out.line()
    if cell.is_red and cell.tests:
        words = "repro", cell.id, *(("--from", source) if source else ())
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


def _note(test: TestResult) -> str:
    if test.bug:
        return f"  {test.bug} {test.url or ''}"
    return (
        f"  {short_headline(test)[:200]}"
        if test.message and test.outcome not in RED_OUTCOMES
        else ""
    )


def _failure(out: Printer, test: TestResult) -> None:
    stage = f" at {test.stage}" if test.stage else ""
    out.line("\n", (test.id, "bold"), " ", (test.outcome + stage, STYLES[test.outcome]))
    details = [failure.details or failure.error for failure in test.failures]
    for text in details + [test.message] * (test.outcome in ("crashed", "timeout") or not details):
        out.block(text, 2)
    if test.output.strip():
        out.line(("  output:", "dim"))
        out.block(test.output.strip(), 4)
