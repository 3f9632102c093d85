"""`compatmatrix report`."""

import argparse
import sys
from contextlib import nullcontext
from pathlib import Path

from msgspec.structs import replace

from compatmatrix.cli import outputs, shared
from compatmatrix.errors import ExitCode, UsageError
from compatmatrix.history.bundle import open_bundle
from compatmatrix.history.store import RunStore
from compatmatrix.plan.selection import Selection, check_matrices, select
from compatmatrix.reports.columns import Column
from compatmatrix.reports.text import Printer
from compatmatrix.results.facts import facts_of
from compatmatrix.results.record import FORMAT, Run
from compatmatrix.results.verdicts import run_status

EXAMPLES = """
  compatmatrix report --format html -o report.html
  compatmatrix report --format junit --run nightly.zip
  compatmatrix report --format markdown --column 'LSTM=*lstm*' --column 'Dense=*dense*'
"""

_SUFFIXES = {".html": "html", ".md": "markdown", ".xml": "junit", ".json": "json"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)
    add = parser.add_argument
    add("--format", choices=list(_SUFFIXES.values()), help="default: by the suffix of FILE")
    add("-o", "--output", type=Path, metavar="FILE", help="default: standard output")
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
    output = None if arguments.output == Path("-") else arguments.output
    kind = _format(arguments, output)
    globs = _column_globs(arguments.column)
    bundle = arguments.run if _is_bundle(arguments.run or "") else None
    if output:
        outputs.check_writable("--output", output)
        if bundle and output.resolve() == Path(bundle).resolve():
            raise UsageError(f"--output {output} would overwrite the bundle; name another file")
    store = RunStore(shared.root(arguments))
    with open_bundle(Path(bundle)) if bundle else nullcontext(store.find(arguments.run)) as folder:
        whole = folder.load()
        run = _selected(whole, shared.selection(arguments))
        columns = [Column(name, patterns, whole.cells) for name, patterns in globs.items()]
        content = outputs.render(kind, run, folder, store, bundle, columns)
    if not output:
        sys.stdout.buffer.write(content)
        sys.stdout.buffer.flush()
        return ExitCode.OK
    outputs.save(output, content)
    Printer(sys.stderr).line(f"wrote {output}")
    if arguments.json:
        shared.print_json(
            {"format": FORMAT, "run": run.run, "status": run.status, "output": str(output)}
        )
    return ExitCode.OK


def _format(arguments: argparse.Namespace, output: Path | None) -> str:
    kind: str | None = arguments.format or (_SUFFIXES.get(output.suffix) if output else None)
    kind = kind or ("json" if arguments.json else None)
    if kind is None:
        raise UsageError(f"give --format {', '.join(_SUFFIXES.values())}, or -o with such a file")
    if arguments.json and kind != "json" and not output:
        raise UsageError(f"--json keeps standard output for JSON; give the {kind} report -o FILE")
    if arguments.column and kind != "markdown":
        raise UsageError("--column shapes the support table, so it needs --format markdown")
    return kind


def _column_globs(options: list[str]) -> dict[str, list[str]]:
    globs: dict[str, list[str]] = {}
    for option in options:
        name, _, glob = (part.strip() for part in option.partition("="))
        if not name or not glob:
            raise UsageError(f"--column {option!r} is not NAME=GLOB, such as 'LSTM=*lstm*'")
        globs.setdefault(name, []).append(glob)
    return globs


def _is_bundle(name: str) -> bool:
    path = Path(name)
    return path.is_file() or bool(path.suffix) or len(path.parts) > 1


def _selected(run: Run, selection: Selection) -> Run:
    if selection == Selection():
        return run
    check_matrices(selection.matrices, {cell.matrix for cell in run.cells})
    cells = select(run.cells, selection, lambda cell: [facts_of(cell, run.aliases), cell.axes])
    if len(cells) == len(run.cells):
        return run
    # An interruption or a failed merge is the whole run's, and no selection leaves it behind.
    due_to_cells = run.status != "passed" and run.status == run_status(run.cells)
    status = run_status(cells) if due_to_cells else run.status
    note = f"This report has {len(cells)} of the run's {len(run.cells)} cells."
    note += f" The status of the whole run is {run.status}." * (status != run.status)
    return replace(run, cells=tuple(cells), status=status, warnings=(*run.warnings, note))
