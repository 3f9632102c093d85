"""The `report` job: a recorded run as HTML, Markdown, JUnit or JSON."""

from pathlib import Path

import msgspec
from msgspec import UNSET, UnsetType
from msgspec.structs import replace

from compatmatrix.errors import UsageError
from compatmatrix.jobs.destinations import check_writable, save
from compatmatrix.jobs.invocation import Invocation, is_bundle
from compatmatrix.jobs.show import select_recorded
from compatmatrix.plan.selection import Selection
from compatmatrix.reports.columns import Column
from compatmatrix.reports.formats import FORMAT_BY_SUFFIX, render
from compatmatrix.results.record import Run, RunStatus
from compatmatrix.results.verdicts import run_status


class ReportOptions(msgspec.Struct, frozen=True, kw_only=True):
    run: str | None = None
    """A run or a bundle. None means the last run."""
    selection: Selection = Selection()
    format: str | None = None
    """None means the format that the suffix of `output` stands for."""
    output: Path | None = None
    columns: dict[str, list[str]] = {}
    """For Markdown: the globs of the tests under each heading."""


class Report(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    run: str
    status: RunStatus
    """The status of the selected cells."""
    output: str | None
    text: str | UnsetType = UNSET
    """The report itself, where it was written to no file."""


def report(invocation: Invocation, options: ReportOptions) -> Report:
    kind = _format(options)
    bundle = options.run if options.run and is_bundle(options.run) else None
    if options.output:
        _check_output(options.output, bundle)
    with invocation.open_run(options.run) as (folder, _):
        whole = folder.load()
        run = _selected(whole, options.selection)
        columns = [Column(name, globs, whole.cells) for name, globs in options.columns.items()]
        text = render(kind, run, folder, invocation.runs(), bundle, columns)
    if options.output is None:
        return Report(run=run.run, status=run.status, output=None, text=text)
    save(options.output, text)
    return Report(run=run.run, status=run.status, output=str(options.output))


def _format(options: ReportOptions) -> str:
    kind = options.format
    if kind is None and options.output:
        kind = FORMAT_BY_SUFFIX.get(options.output.suffix)
    if kind is None or kind not in FORMAT_BY_SUFFIX.values():
        formats = ", ".join(FORMAT_BY_SUFFIX.values())
        raise UsageError(f"give --format {formats}, or -o with such a file")
    if options.columns and kind != "markdown":
        raise UsageError("--column shapes the support table, so it needs --format markdown")
    return kind


def _check_output(output: Path, bundle: str | None) -> None:
    check_writable("--output", output)
    if bundle and output.resolve() == Path(bundle).resolve():
        raise UsageError(f"--output {output} would overwrite the bundle; name another file")


def _selected(run: Run, selection: Selection) -> Run:
    """Return the run with only the selected cells, and with a warning that says so."""
    cells = select_recorded(run, selection)
    if len(cells) == len(run.cells):
        return run
    # An interruption or a failed merge is the whole run's, and no selection leaves it behind.
    is_due_to_cells = run.status != "passed" and run.status == run_status(run.cells)
    status = run_status(cells) if is_due_to_cells else run.status
    note = f"This report has {len(cells)} of the run's {len(run.cells)} cells."
    if status != run.status:
        note += f" The status of the whole run is {run.status}."
    return replace(run, cells=cells, status=status, warnings=(*run.warnings, note))
