"""A run in the terminal: the grid, the known bugs, and each failure with its error."""

from collections import Counter

from compatmatrix.reports.grid import print_grids
from compatmatrix.reports.text import STYLES, Printer, command
from compatmatrix.results.causes import Cause, causes
from compatmatrix.results.record import Run
from compatmatrix.results.store import RunStore
from compatmatrix.results.verdicts import count_text

_LISTED = 6


def print_run(out: Printer, run: Run, store: RunStore) -> None:
    print_grids(out, run.cells)
    _known_bugs(out, run)
    for cause in causes(run.cells):
        _cause(out, run, cause)
    _warnings(out, run)
    counts = Counter(cell.status for cell in run.cells)
    cached = sum(cell.cached for cell in run.cells)
    out.line()
    out.line(
        (run.status, STYLES.get(run.status, "dim")),
        f": {len(run.cells)} cell{'s' * (len(run.cells) != 1)} in {run.duration:.1f} s: ",
        count_text(counts) + f" ({cached} cached)" * bool(cached),
        (f"  run {run.run}", "dim"),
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
        bug = run.bugs[bug_id]
        where = f" in {count} cell{'s' * (count > 1)}: {bug.title}  "
        out.line("  ", (bug_id, "blue"), where, (bug.url or "unreported", "dim"))


def _cause(out: Printer, run: Run, cause: Cause) -> None:
    out.line()
    out.line(
        (cause.headline[:1000], "bold red"), (f"  at {cause.stage}" if cause.stage else "", "dim")
    )
    for cell_id, tests in list(cause.cells.items())[:_LISTED]:
        more = f" and {len(tests) - 1} more" if len(tests) > 1 else ""
        out.line(f"  {cell_id}", (f"  {tests[0].id}{more}" if tests else "", "dim"))
    if len(cause.cells) > _LISTED:
        out.line(f"  and {len(cause.cells) - _LISTED} more cells")
    out.line("  ", (command(run.config, "show", next(iter(cause.cells))), "cyan"))


def _warnings(out: Printer, run: Run) -> None:
    found: dict[str, list[str]] = {warning: [] for warning in run.warnings}
    for cell in run.cells:
        stale = [f"known bug {bug} is stale: it applies, and did not show" for bug in cell.stale]
        flaky = [f"{t.id} is flaky" for t in cell.tests if t.outcome == "flaky"]
        for warning in [*cell.warnings, *stale, *flaky]:
            found.setdefault(warning, []).append(cell.id)
    if found:
        out.line()
    for warning, cells in found.items():
        more = f" and {len(cells) - 1} more" if len(cells) > 1 else ""
        out.warning(warning + (f" ({cells[0]}{more})" if cells else ""))
