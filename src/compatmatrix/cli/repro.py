"""`compatmatrix repro`."""

import argparse
import contextlib
import shlex
from pathlib import Path

from compatmatrix.cli import shared
from compatmatrix.errors import ExitCode, UsageError
from compatmatrix.files import relative_path
from compatmatrix.jobs.repro import Repro, open_shell, repro
from compatmatrix.jobs.repro_source import ReproOptions, Source
from compatmatrix.reports.cell_view import print_paths
from compatmatrix.reports.layout import folded
from compatmatrix.reports.progress import status_word
from compatmatrix.reports.text import STYLES, Printer
from compatmatrix.results.causes import short_headline
from compatmatrix.results.record import RED_OUTCOMES, CellResult

EXAMPLES = """
  compatmatrix repro numpy2.1 -- -k lstm --pdb
  compatmatrix repro numpy2.1 --from nightly.zip --shell
  compatmatrix repro --freeze their-freeze.txt --python 3.11
"""
_TESTS_LISTED = 10


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_one_cell(parser, "the only red one")
    add = parser.add_argument
    add(
        "--from",
        dest="source",
        metavar="RUN_OR_BUNDLE",
        help="where it is recorded (default: the last run that had it)",
    )
    add("--shell", action="store_true", help="open a shell in the cell, and run no tests")
    add("--freeze", type=Path, metavar="FILE", help="use the packages of this `pip freeze`")
    add("--python", metavar="X.Y", help="with --freeze: the Python that it came from")
    add(
        "--trust-artifacts",
        action="store_true",
        help="give a pair the artifacts that came in a bundle; loading one can run code",
    )
    add("-m", "--matrix", help="only this matrix")
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    if arguments.shell and (arguments.json or arguments.pytest_args):
        raise UsageError("--shell runs no tests, so it goes with neither --json nor --")
    options = ReproOptions(
        cell=arguments.cell,
        matrix=arguments.matrix,
        pytest_args=arguments.pytest_args,
        source=arguments.source,
        freeze=arguments.freeze,
        python=arguments.python,
        trust_artifacts=arguments.trust_artifacts,
    )
    out = shared.printer(arguments)
    view = _View(out)
    if arguments.shell:
        return open_shell(shared.invocation(arguments), options, view)
    with contextlib.redirect_stdout(out.stream):  # What pytest prints is text too.
        result = repro(shared.invocation(arguments), options, view)
    view.print_result(result)
    if arguments.json:
        shared.print_json(result)
    return result.exit_code


class _View:
    """Prints what comes before and after pytest's own output."""

    def __init__(self, out: Printer) -> None:
        self._out = out

    def starting(self, source: Source, folder: Path) -> None:
        self._job = source.job
        self._folder = folder
        out = self._out
        lock = source.job.lock
        about = f"{source.origin}: Python {lock.python}, {len(lock.lines())} packages"
        out.line((source.job.cell.id, "bold"))
        out.line("  ", (folded(out, f"{about}, hash seed {source.job.hash_seed}", 2), "dim"))
        if source.files:
            out.line((f"  files kept by that run: {relative_path(source.files)}", "dim"))
        if kept := source.production.kept:
            out.line((f"  with the recorded artifacts of {kept.id}", "dim"))
        self._warn(source.warnings)

    def producing(self, cell_id: str) -> None:
        self._out.line((f"  running its producer {cell_id}", "dim"))

    def produced(self, result: CellResult, folder: Path, warnings: list[str]) -> None:
        out = self._out
        out.line("  ", status_word(result), ": ", folded(out, result.message, 2))
        if result.is_red:
            print_paths(out, folder)
        self._warn(warnings)

    def _warn(self, warnings: list[str]) -> None:
        for warning in warnings:
            self._out.warning(folded(self._out, warning, len("warning: ")))

    def progress(self, doing: str) -> None:
        if doing in ("installing", "setting up"):
            self._out.line((f"  {doing}", "dim"))

    def shell_is_ready(self, artifacts: dict[str, Path]) -> None:
        for name, path in artifacts.items():
            self._out.line(f"  the artifact {name}, to read only: {path}")
        cell = self._job.cell
        if cell.has_pytest:
            tests = shlex.join(["python", "-m", "pytest", *cell.tests])
            self._out.line("  run its tests with ", (tests, "cyan"))
        for command in cell.commands:
            self._out.line("  it runs ", (shlex.join(command), "cyan"))
        self._out.line(("  this environment is a copy, and is removed when you exit", "dim"))

    def print_result(self, result: Repro) -> None:
        out = self._out
        (cell,) = result.cells
        out.line()
        for warning in cell.warnings:
            out.warning(warning)
        self._print_known_bugs(cell)
        red = [test for test in cell.tests if test.outcome in RED_OUTCOMES]
        for test in red[:_TESTS_LISTED]:
            out.line((test.outcome, STYLES[test.outcome]), f" {test.id}")
            out.line("  ", folded(out, short_headline(test)[:1000], 2))
        out.line(status_word(cell), ": ", folded(out, cell.message, len(cell.status) + 2))
        if result.reproduced:
            out.line("the recorded failure came back")
        elif result.reproduced is not None:
            how = "it fails differently here" if cell.is_red else "it does not fail here"
            out.line(f"not reproduced: {how}")
        print_paths(out, self._folder)

    def _print_known_bugs(self, cell: CellResult) -> None:
        """Name the bugs, since pytest has just shown them as plain failures."""
        met = [test.bug for test in cell.tests if test.outcome == "known-bug" and test.bug]
        for bug_id in dict.fromkeys(met):
            bug = self._job.bugs[bug_id]
            link = (bug.url or "", "dim")
            self._out.line(("known bug ", "blue"), f"{bug_id}: {bug.title}  ", link)
