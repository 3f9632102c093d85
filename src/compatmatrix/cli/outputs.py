"""The files that `run` and `merge` can write beside the record, and what they tell GitHub."""

import argparse
import os
import tempfile
from collections.abc import Sequence
from pathlib import Path

from compatmatrix.cli import shared
from compatmatrix.errors import NoVerdictError, UsageError
from compatmatrix.files import write_whole
from compatmatrix.history.store import RunFolder, RunStore
from compatmatrix.reports.columns import Column
from compatmatrix.reports.text import json_line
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


def paths(arguments: argparse.Namespace) -> list[Path]:
    """Refuses a bad destination now, and not after an hour of tests."""
    taken: dict[Path, str] = {}
    for kind, path in _wanted(arguments).items():
        check_writable(f"--{kind}", path)
        if (other := taken.setdefault(path.resolve(), kind)) != kind:
            raise UsageError(f"--{other} and --{kind} both name {path}; give each its own file")
    return list(taken)


def write(arguments: argparse.Namespace, run: Run, folder: RunFolder, store: RunStore) -> None:
    """One file that cannot be written does not cost the others."""
    faults, bundle = [], arguments.bundle and str(arguments.bundle)
    for kind, path in _wanted(arguments).items():
        try:
            if kind == "bundle":
                from compatmatrix.history.bundle import write_bundle

                write_bundle(folder, path.resolve())
            else:
                save(path, render(kind, run, folder, store, bundle))
        except OSError as error:
            faults.append(f"--{kind} {path}: {error.strerror}")
    if os.environ.get("GITHUB_ACTIONS") == "true":
        _tell_github(arguments, run, store, bundle)
    if faults:
        recorded = f"the run is recorded as {run.run}, with the status {run.status}"
        raise NoVerdictError(f"{'; '.join(faults)}; {recorded}")


def render(
    kind: str,
    run: Run,
    folder: RunFolder,
    store: RunStore,
    bundle: str | None,
    columns: Sequence[Column] = (),
) -> bytes:
    """`bundle` is a file that holds the run, for the commands in the report to name."""
    if kind == "junit":
        from compatmatrix.reports.junit import junit

        return junit(run, folder, bundle).encode()
    if kind == "markdown":
        from compatmatrix.reports.markdown import markdown

        return markdown(run, columns).encode()
    if kind == "html":
        from compatmatrix.reports.html.page import page

        return page(run, folder, store, bundle).encode()
    return json_line(run)


def check_writable(option: str, path: Path) -> None:
    try:
        if path.is_dir():
            raise UsageError(f"{option} {path}: is a folder; name a file in it")
        if _is_stream(path):
            if option == "--bundle":
                raise UsageError(f"{option} {path}: is a pipe or a device; name a file")
            return
        nearest = next(parent for parent in path.resolve().parents if parent.exists())
        tempfile.TemporaryFile(dir=nearest).close()
    except OSError as error:
        raise UsageError(f"{option} {path}: cannot be written: {error.strerror}") from None


def save(path: Path, content: bytes) -> None:
    """Through a link, and into a pipe or a device: neither is replaced by a file."""
    if _is_stream(path):
        path.write_bytes(content)
    else:
        write_whole(path.resolve(), content)


def _is_stream(path: Path) -> bool:
    return path.exists() and not path.is_file()


def _wanted(arguments: argparse.Namespace) -> dict[str, Path]:
    return {kind: path for kind in _FILES if (path := getattr(arguments, kind))}


def _tell_github(
    arguments: argparse.Namespace, run: Run, store: RunStore, bundle: str | None
) -> None:
    from compatmatrix.reports import github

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
