"""A run in the terminal: the grid, the known bugs, and the failures by cause."""

import re
from collections import Counter

from compatmatrix.history.store import RunStore
from compatmatrix.history.triage import Lead, triage
from compatmatrix.reports.cell_view import print_changes
from compatmatrix.reports.grid import print_grids
from compatmatrix.reports.layout import field, field_lines, folded, width_of
from compatmatrix.reports.measurements import spreads
from compatmatrix.reports.text import STYLES, Printer, Span, command
from compatmatrix.reports.wording import (
    SIDES,
    blame_texts,
    bug_of,
    bugs_met,
    flaky_tests,
    status_counts,
    test_ids,
    variant_texts,
)
from compatmatrix.results.causes import short_headline
from compatmatrix.results.record import Run
from compatmatrix.words import abbreviate, counted, shortened

_CELLS_LISTED = 5
_TESTS_LISTED = 3
_PAIRS_LISTED = 2
_BLAMES_LISTED = 3
_CHANGES_LISTED = 12
_MEASUREMENTS_LISTED = 8
_MEASUREMENT_TITLES = ("name", "lowest", "median", "highest", "values", "test")
_ASKED_TWICE = re.compile(r"asks for ([\w.-]+)[=<>!~]\S* and \1[=<>!~].*, which clash")


def print_run(
    out: Printer, run: Run, store: RunStore | None, leads: list[Lead] | None = None
) -> None:
    """Print a finished run. Give `leads` where its failures have been triaged already."""
    if leads is None:
        leads = triage(run, store)
    print_grids(out, run.cells)
    _print_measurements(out, run)
    _print_known_bugs(out, run)
    for lead in leads:
        _print_lead(out, run, lead)
    _print_warnings(out, run)
    _print_verdict(out, run)


def _print_measurements(out: Printer, run: Run) -> None:
    found = spreads(run.cells, _MEASUREMENTS_LISTED)
    if not found:
        return
    rows: list[list[Span]] = [[(title, "dim") for title in _MEASUREMENT_TITLES]]
    for spread in found[:_MEASUREMENTS_LISTED]:
        name, test, count, lowest, median, highest, _ = spread.row()
        rows.append([name, lowest, median, highest, count, test])
    out.line()
    out.line(("measurements", "bold"))
    out.table(rows, indent=2)
    if len(found) > _MEASUREMENTS_LISTED:
        more = len(found) - _MEASUREMENTS_LISTED
        out.line((f"  and {more:,} more; `show CELL` has all of a cell's", "dim"))


def _print_known_bugs(out: Printer, run: Run) -> None:
    cell_counts: Counter[str] = Counter()
    for cell in run.cells:
        cell_counts.update(bugs_met(cell.tests, cell.bug))
    if cell_counts:
        out.line()
        out.line(("known bugs", "bold"))
    for bug_id, count in sorted(cell_counts.items()):
        bug = bug_of(run, bug_id)
        description = f" in {counted(count, 'cell')}: {bug.title or 'its entry was not recorded'}"
        link = bug.url or ""
        if bug.title and not link:
            link = "unreported"
        fits = len(f"  {bug_id}{description}  {link}") <= width_of(out)
        gap = "  " if fits else "\n    "
        out.line("  ", (bug_id, "blue"), description, gap, (link, "dim"))


def _print_lead(out: Printer, run: Run, lead: Lead) -> None:
    cause = lead.cause
    tests = test_ids(cause)
    is_allowed = all(cell.allowed for cell in run.cells if cell.id in cause.cells)
    facts = [counted(len(cause.cells), "cell")]
    if tests:
        facts.append(counted(len(tests), "test"))
    if cause.stage:
        facts.append(f"at {cause.stage}")
    if cause.blocked:
        facts.append(f"no verdict in {counted(len(cause.blocked), 'pair')}")
    if is_allowed:
        facts.append("allowed")
    out.line()
    out.line((folded(out, cause.headline[:1000]), "bold" if is_allowed else "bold red"))
    out.line("  ", ", ".join(facts), _age(lead))
    field_lines(out, "varies", variant_texts(cause))
    field_lines(out, "blame", shortened(blame_texts(cause), _BLAMES_LISTED))
    # The cell that the lines below speak of comes first.
    cells = sorted(cause.cells, key=lambda cell_id: cell_id != lead.cell)
    field(out, "cells", shortened(cells, _CELLS_LISTED))
    if tests:
        field(out, "tests", shortened(tests, _TESTS_LISTED))
    if cause.blocked:
        field(out, "blocks", shortened(cause.blocked, _PAIRS_LISTED))
    if lead.side:
        field(out, "follows", [SIDES[lead.side]])
    if lead.common:
        field(out, "only with", list(lead.common), "bold")
    if lead.last_passed:
        print_changes(out, lead.last_passed, shortened(lead.changes, _CHANGES_LISTED))
    axis = _axis_asked_twice(run, lead)
    if axis:
        rule = f'{{ when = "{axis}", force = "{axis}" }}'
        field(out, "fix", ["loosen the other requirement", f"or add to `rules`: {rule}"])
    field(out, "next", [command(run.config, *lead.command)], "cyan")


def _age(lead: Lead) -> Span:
    if lead.new is None:
        return ""
    if lead.new:
        return f", new since run {lead.compared_with}", "yellow"
    return f", already in run {lead.compared_with}", "dim"


def _axis_asked_twice(run: Run, lead: Lead) -> str | None:
    """Return the axis whose version clashes with another requirement of the same package."""
    # A stored run keeps only the text of a conflict, so there is nothing else to read.
    clash = _ASKED_TWICE.search(lead.cause.headline)
    if not clash:
        return None
    package = clash[1]
    is_axis = any(package in cell.axes for cell in run.cells if cell.id == lead.cell)
    return package if is_axis else None


def _print_warnings(out: Printer, run: Run) -> None:
    cells_by_warning: dict[str, list[str]] = {warning: [] for warning in run.warnings}
    for cell in run.cells:
        stale = [f"known bug {bug} is stale: it applies, and did not show" for bug in cell.stale]
        flaky = [
            f"{test.id} is flaky: it passed only on a retry, after {short_headline(test)[:200]}"
            for test in flaky_tests(cell)
        ]
        for warning in [*cell.warnings, *stale, *flaky]:
            cells_by_warning.setdefault(warning, []).append(cell.id)
    if cells_by_warning:
        out.line()
    for warning, cells in cells_by_warning.items():
        where = f" ({abbreviate(cells, limit=1)})" if cells else ""
        out.warning(folded(out, warning + where, len("warning: ")))


def _print_verdict(out: Printer, run: Run) -> None:
    summary = f": {counted(len(run.cells), 'cell')} in {run.duration:.1f} s: {status_counts(run)}"
    cached = sum(cell.cached for cell in run.cells)
    if cached:
        summary += f" ({cached} cached)"
    flaky = sum(len(flaky_tests(cell)) for cell in run.cells)
    if flaky:
        summary += f"; {counted(flaky, 'flaky test')}"
    fits = len(f"{run.status}{summary}  run {run.run}") <= width_of(out)
    gap = "  " if fits else "\n"
    out.line()
    out.line((run.status, STYLES.get(run.status, "dim")), summary, gap, (f"run {run.run}", "dim"))
