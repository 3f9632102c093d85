"""A run in the terminal: the grid, the known bugs, and the failures by cause."""

import re
from collections import Counter

from compatmatrix.reports.cell_view import print_changes
from compatmatrix.reports.grid import print_grids
from compatmatrix.reports.layout import field, first, folded, plural, width_of
from compatmatrix.reports.text import STYLES, Printer, Span, command
from compatmatrix.reports.wording import bug_of
from compatmatrix.results.causes import short_headline
from compatmatrix.results.record import Run
from compatmatrix.results.store import RunStore
from compatmatrix.results.triage import Finding, triage
from compatmatrix.results.verdicts import count_text

_LISTED = 5
_TESTS_LISTED = 3
_CHANGES_LISTED = 12
_ASKED_TWICE = re.compile(r"asks for ([\w.-]+)[=<>!~]\S* and \1[=<>!~].*, which clash")


def print_run(
    out: Printer, run: Run, store: RunStore | None, findings: list[Finding] | None = None
) -> None:
    print_grids(out, run.cells)
    _known_bugs(out, run)
    for finding in triage(run, store) if findings is None else findings:
        _finding(out, run, finding)
    _warnings(out, run)
    counts = Counter(cell.status for cell in run.cells)
    cached = sum(cell.cached for cell in run.cells)
    flaky = sum(test.outcome == "flaky" for cell in run.cells for test in cell.tests)
    summary = f": {plural(len(run.cells), 'cell')} in {run.duration:.1f} s: {count_text(counts)}"
    summary += f" ({cached} cached)" * bool(cached)
    summary += f"; {plural(flaky, 'flaky test')}" * bool(flaky)
    fits = len(f"{run.status}{summary}  run {run.run}") <= width_of(out)
    out.line()
    out.line(
        (run.status, STYLES.get(run.status, "dim")),
        summary,
        "  " if fits else "\n",
        (f"run {run.run}", "dim"),
    )


def _known_bugs(out: Printer, run: Run) -> None:
    cells: Counter[str] = Counter()
    for cell in run.cells:
        met = {test.bug for test in cell.tests if test.outcome == "known-bug"} | {cell.bug}
        cells.update(filter(None, met))
    if cells:
        out.line()
        out.line(("known bugs", "bold"))
    for bug_id, count in sorted(cells.items()):
        bug = bug_of(run, bug_id)
        where = f" in {plural(count, 'cell')}: {bug.title or 'its entry was not recorded'}"
        link = bug.url or ("unreported" if bug.title else "")
        gap = "  " if len(f"  {bug_id}{where}  {link}") <= width_of(out) else "\n    "
        out.line("  ", (bug_id, "blue"), where, gap, (link, "dim"))


def _finding(out: Printer, run: Run, finding: Finding) -> None:
    cause = finding.cause
    tests = list(dict.fromkeys(test.id for tests in cause.cells.values() for test in tests))
    allowed = all(cell.allowed for cell in run.cells if cell.id in cause.cells)
    about = [plural(len(cause.cells), "cell"), *([plural(len(tests), "test")] if tests else [])]
    about += [f"at {cause.stage}"] * bool(cause.stage) + ["allowed"] * allowed
    age: dict[bool | None, Span] = {
        True: (f", new since run {finding.compared_with}", "yellow"),
        False: (f", already in run {finding.compared_with}", "dim"),
    }
    out.line()
    out.line((folded(out, cause.headline[:1000]), "bold" if allowed else "bold red"))
    out.line("  ", ", ".join(about), age.get(finding.new, ""))
    # The cell that the lines below speak of comes first.
    field(out, "cells", first(sorted(cause.cells, key=lambda c: c != finding.cell), _LISTED))
    if tests:
        field(out, "tests", first(tests, _TESTS_LISTED))
    if finding.common:
        field(out, "only with", list(finding.common), "bold")
    if finding.last_passed:
        print_changes(out, finding.last_passed, first(list(finding.changes), _CHANGES_LISTED))
    twice = _ASKED_TWICE.search(cause.headline)
    if twice and any(twice[1] in cell.axes for cell in run.cells if cell.id == finding.cell):
        rule = f'{{ when = "{twice[1]}", force = "{twice[1]}" }}'
        field(out, "fix", ["loosen the other requirement", f"or add to `rules`: {rule}"])
    field(out, "next", [command(run.config, *finding.command)], "cyan")


def _warnings(out: Printer, run: Run) -> None:
    found: dict[str, list[str]] = {warning: [] for warning in run.warnings}
    for cell in run.cells:
        stale = [f"known bug {bug} is stale: it applies, and did not show" for bug in cell.stale]
        flaky = [
            f"{test.id} is flaky: it passed only on a retry, after {short_headline(test)[:200]}"
            for test in cell.tests
            if test.outcome == "flaky"
        ]
        for warning in [*cell.warnings, *stale, *flaky]:
            found.setdefault(warning, []).append(cell.id)
    if found:
        out.line()
    for warning, cells in found.items():
        more = f" and {len(cells) - 1} more" if len(cells) > 1 else ""
        text = warning + (f" ({cells[0]}{more})" if cells else "")
        out.warning(folded(out, text, len("warning: ")))
