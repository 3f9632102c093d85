"""One recorded cell in the terminal: its packages, tests and failures in full."""

import os
import textwrap
from pathlib import Path

from compatmatrix.reports.progress import notes, status_word
from compatmatrix.reports.text import STYLES, Printer
from compatmatrix.results.causes import headline
from compatmatrix.results.record import RED_OUTCOMES, CellResult, Run, TestResult


def print_cell(out: Printer, run: Run, cell: CellResult, folder: Path) -> None:
    extra = "; ".join(notes(cell))
    out.line((cell.id, "bold"), "  ", status_word(cell), f" ({extra})" if extra else "")
    out.block(cell.message, 2)
    for reason in cell.reasons:
        out.block(reason, 2, "dim")
    out.line((f"  run {run.run}, Python {cell.python}, hash seed {cell.hash_seed}", "dim"))
    for warning in cell.warnings:
        out.warning(warning)
    if cell.packages:
        out.line(("\npackages", "bold"))
        pins = " ".join(f"{name}=={version}" for name, version in sorted(cell.packages.items()))
        out.block(textwrap.fill(pins, 98, break_on_hyphens=False), 2)
    if cell.tests:
        out.line(("\ntests", "bold"))
        out.table([[(t.outcome, STYLES[t.outcome]), t.id + _note(t)] for t in cell.tests], indent=2)
    for test in (test for test in cell.tests if test.outcome in RED_OUTCOMES):
        _failure(out, test)
    out.line()
    for label, path in (("log", folder / "log.txt"), ("kept files", folder / "files")):
        if path.exists():
            out.line((f"{label}: {os.path.relpath(path)}", "dim"))


def _note(test: TestResult) -> str:
    if test.bug:
        return f"  {test.bug} {test.url or ''}"
    return f"  {headline(test)[:200]}" if test.message and test.outcome not in RED_OUTCOMES else ""


def _failure(out: Printer, test: TestResult) -> None:
    stage = f" at {test.stage}" if test.stage else ""
    out.line("\n", (test.id, "bold"), " ", (test.outcome + stage, STYLES[test.outcome]))
    details = [failure.details or failure.error for failure in test.failures]
    for text in details + [test.message] * (test.outcome != "failed" or not details):
        out.block(text, 2)
    if test.output.strip():
        out.line(("  output:", "dim"))
        out.block(test.output.strip(), 4)
