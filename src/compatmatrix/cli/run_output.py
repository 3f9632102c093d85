"""What `run` and `merge` have in common: the files that they write, and how they end."""

import argparse
import os
from collections.abc import Callable
from pathlib import Path

from compatmatrix.cli import shared
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.run_files import FilesNotWrittenError, RunFiles
from compatmatrix.reports.terminal import print_run
from compatmatrix.results.record import Run

_FILES = {
    "bundle": "the run as one portable file",
    "junit": "the run as JUnit XML",
    "html": "the run as one HTML page",
    "markdown": "the run as a support table in Markdown",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for kind, what in _FILES.items():
        parser.add_argument(f"--{kind}", type=Path, metavar="FILE", help=f"also write {what}")


def files(arguments: argparse.Namespace) -> RunFiles:
    return RunFiles(**{kind: getattr(arguments, kind) for kind in _FILES})


def call_and_print(arguments: argparse.Namespace, job: Callable[[], Run]) -> ExitCode:
    """Call a job that records a run, print the run, and return its exit code."""
    try:
        run = job()
    except FilesNotWrittenError as error:
        tell_github(arguments, error.run)
        raise
    tell_github(arguments, run)
    print_run(shared.printer(arguments), run, shared.invocation(arguments).runs())
    if arguments.json:
        shared.print_json(run)
    return run.exit_code


def tell_github(arguments: argparse.Namespace, run: Run) -> None:
    """In GitHub Actions, annotate the failures and add to the step's summary."""
    if os.environ.get("GITHUB_ACTIONS") != "true":
        return
    from compatmatrix.reports import github

    store = shared.invocation(arguments).runs()
    bundle = str(arguments.bundle) if arguments.bundle else None
    out = shared.printer(arguments)
    workspace = Path(os.environ.get("GITHUB_WORKSPACE", ""))
    # Not through the printer, which disarms workflow commands. The runner reads both streams.
    for line in github.annotations(run, store, workspace, bundle):
        print(line, file=out.stream, flush=True)
    if name := os.environ.get("GITHUB_STEP_SUMMARY"):
        try:
            with open(name, "ab") as file:
                room = github.SUMMARY_BYTES - os.path.getsize(name)
                file.write(github.summary(run, store, room, bundle))
        except OSError as error:
            out.warning(f"the step summary was not written to {name}: {error.strerror}")
