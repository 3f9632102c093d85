"""Reading and checking the registries of known bugs."""

from collections.abc import Iterable
from pathlib import Path

from compatmatrix.config import shapes
from compatmatrix.config.models import Bug, RegistryFile
from compatmatrix.config.shapes import Problems
from compatmatrix.config.toml_file import read_toml

WHOLE_CELL_STAGES = ("resolve", "install")


def load_registry(paths: Iterable[Path]) -> dict[str, Bug]:
    problems = Problems()
    bugs = read_registry(paths, problems)
    problems.raise_any()
    return bugs


def read_registry(paths: Iterable[Path], problems: Problems) -> dict[str, Bug]:
    bugs: dict[str, Bug] = {}
    for path in paths:
        table = read_toml(path, problems)
        for bug_id, bug in shapes.read(RegistryFile, table, problems).bugs.items():
            if bug_id in bugs:
                problems.add(f"bugs.{bug_id}", "is also in an earlier registry file; rename one")
            # What was written counts here: a rejected value has been reported already.
            for key, message in _gaps(bug, table["bugs"][bug_id]):
                problems.add(f"bugs.{bug_id}.{key}", message)
            bugs[bug_id] = bug
    return bugs


def _gaps(bug: Bug, written: dict[str, object]) -> Iterable[tuple[str, str]]:
    """Yield the key and the message for each thing that an entry lacks or contradicts."""
    if written.get("title", "") == "":
        yield "title", "is missing; say in a line what breaks"
    if "url" not in written and not bug.unreported:
        yield "url", "is missing; link the upstream report, or set unreported = true"
    if bug.url and bug.unreported:
        yield "unreported", "contradicts url; remove one"
    if "error" not in written and written.get("action", "expect") == "expect":
        yield "error", 'is missing; give a pattern of the message, or action = "skip" for a crash'
    if bug.stage in WHOLE_CELL_STAGES and (bug.tests or bug.action == "skip"):
        yield "stage", f'{bug.stage!r} covers a whole cell; remove tests and action = "skip"'
