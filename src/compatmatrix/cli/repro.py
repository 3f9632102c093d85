"""`compatmatrix repro`."""

import argparse
import contextlib
import shlex
import shutil
from pathlib import Path

from msgspec.structs import replace

from compatmatrix.cli import repro_source, shared
from compatmatrix.cli.repro_source import Source
from compatmatrix.config import values
from compatmatrix.diagnose.repro import reproduced
from compatmatrix.errors import ExitCode, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob
from compatmatrix.execute.shell import run_shell
from compatmatrix.files import relative_path
from compatmatrix.processes.interrupts import interruptible
from compatmatrix.reports.cell_view import print_paths
from compatmatrix.reports.layout import folded
from compatmatrix.reports.progress import status_word
from compatmatrix.reports.text import STYLES, Printer
from compatmatrix.results.causes import short_headline
from compatmatrix.results.record import FORMAT, RED_OUTCOMES, CellResult
from compatmatrix.results.verdicts import EXIT_CODES, run_status, strictly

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
    add("-m", "--matrix", help="only this matrix")
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    _check(arguments)
    config, out = shared.config(arguments), shared.printer(arguments)
    engine = Engine(config.root)
    source = repro_source.load(arguments, config, engine)
    job = replace(source.job, foreground=True)
    out.line((job.cell.id, "bold"))
    about = f"{source.origin}: Python {job.lock.python}, {len(job.lock.lines())} packages"
    out.line("  ", (folded(out, f"{about}, hash seed {job.hash_seed}", 2), "dim"))
    if source.files:
        out.line((f"  files kept by that run: {relative_path(source.files)}", "dim"))
    for warning in source.warnings:
        out.warning(folded(out, warning, len("warning: ")))
    folder = repro_source.scratch_folder(config, job.cell.id)
    if arguments.shell:
        code = run_shell(job, engine.runner, folder, lambda: _greet(out, job))
        return ExitCode.FAILED if code else ExitCode.OK
    shutil.rmtree(folder / "files", ignore_errors=True)

    def progress(doing: str) -> None:
        if doing in ("installing", "setting up"):
            out.line((f"  {doing}", "dim"))

    with interruptible(engine.cancel), contextlib.redirect_stdout(out.stream):
        result = engine.runner.run(job, folder, progress)
    result = strictly(result) if source.strict else result
    again = reproduced(job, source.recorded, result) if source.recorded else None
    _print_result(out, source, result, again)
    print_paths(out, folder)
    # The user asked for this very cell, so it counts even where its failure is allowed.
    status = run_status([replace(result, allowed=False)], result.status == "cancelled")
    if arguments.json:
        document = {"format": FORMAT, "run": source.run, "status": status, "reproduced": again}
        shared.print_json(document | {"warnings": source.warnings, "cells": [result]})
    return EXIT_CODES[status]


def _check(arguments: argparse.Namespace) -> None:
    if arguments.shell and (arguments.json or arguments.pytest_args):
        raise UsageError("--shell runs no tests, so it goes with neither --json nor --")
    if arguments.freeze and arguments.source:
        raise UsageError("--freeze and --from both say which packages to install; give one")
    if arguments.python is not None:
        if not arguments.freeze:
            raise UsageError("--python goes with --freeze; a recorded cell has its own Python")
        try:
            values.python_version(arguments.python)
        except ValueError as error:
            raise UsageError(f"--python: {error}") from None


def _greet(out: Printer, job: CellJob) -> None:
    tests = shlex.join(["python", "-m", "pytest", *job.cell.tests])
    out.line("  run its tests with ", (tests, "cyan"))
    out.line(("  this environment is a copy, and is removed when you exit", "dim"))


def _print_result(out: Printer, source: Source, result: CellResult, again: bool | None) -> None:
    out.line()
    for warning in result.warnings:
        out.warning(warning)
    # pytest has just shown a known bug as a failure, since only we know better.
    for bug_id in dict.fromkeys(t.bug for t in result.tests if t.outcome == "known-bug" and t.bug):
        bug = source.job.bugs[bug_id]
        out.line(("known bug ", "blue"), f"{bug_id}: {bug.title}  ", (bug.url or "", "dim"))
    red = [test for test in result.tests if test.outcome in RED_OUTCOMES]
    for test in red[:_TESTS_LISTED]:
        out.line((test.outcome, STYLES[test.outcome]), f" {test.id}")
        out.line("  ", folded(out, short_headline(test)[:1000], 2))
    out.line(status_word(result), ": ", folded(out, result.message, len(result.status) + 2))
    if again is not None:
        how = "it fails differently here" if result.is_red else "it does not fail here"
        out.line("the recorded failure came back" if again else f"not reproduced: {how}")
