"""What the page's script knows of a run, within a size that does not grow with the output."""

from collections import Counter
from typing import Any

from compatmatrix.config.models import Bug
from compatmatrix.history.store import RunFolder, RunStore
from compatmatrix.history.triage import changes_since_passed
from compatmatrix.reports import wording
from compatmatrix.reports.artifact_grids import word_for
from compatmatrix.reports.html.matrices import matrices
from compatmatrix.reports.html.results import results
from compatmatrix.reports.html.strings import Strings, fitted
from compatmatrix.reports.standing import LIMITED, limit_text, standing
from compatmatrix.reports.text import clipped
from compatmatrix.results.pairs import all_axes, producer_versions
from compatmatrix.results.record import CellResult, Run

_LOG_BYTES = 3 * 2**20
"""It is for the whole page."""
_LONGEST_LOG = 200_000
_RED_LOG_WEIGHT = 8
"""The log of a red cell gets this many times the room of another's."""


def page_data(run: Run, folder: RunFolder, store: RunStore, bundle: str | None) -> dict[str, Any]:
    strings = Strings()
    found = results(run, strings)
    cells = []
    for cell, rows, log_bytes in zip(run.cells, found.by_cell, _log_sizes(run), strict=True):
        entry = _cell(run, cell, store, strings)
        entry["repro"] = clipped(wording.repro_command(run, cell.id, bundle), 9000)
        entry["results"] = rows
        entry["log"] = fitted(folder.log(cell.id), log_bytes)
        cells.append(entry)
    layouts = matrices(run, strings)
    return {
        "cells": cells,
        "tests": found.tests,
        "matrices": layouts,
        "bugs": [[clipped(bug_id, 400), _bug(bug)] for bug_id, bug in run.bugs.items()],
        "strings": list(strings.numbers),
    }


def _bug(bug: Bug) -> dict[str, Any]:
    return {
        "title": clipped(bug.title, 400),
        "url": wording.link(bug),
        "when": clipped(" and ".join(bug.when), 400),
        "workaround": clipped(bug.workaround or "", 900),
    }


def _log_sizes(run: Run) -> list[int]:
    """Return how many bytes the log of each cell may take."""
    weights = [_RED_LOG_WEIGHT if cell.is_red else 1 for cell in run.cells]
    share = _LOG_BYTES // max(1, sum(weights))
    return [min(_LONGEST_LOG, share * weight) for weight in weights]


def _cell(run: Run, cell: CellResult, store: RunStore, strings: Strings) -> dict[str, Any]:
    versions = sorted(cell.packages.items())
    versions += sorted(producer_versions(cell, run.aliases).items())
    packages = [f"{name} {version}" for name, version in versions]
    axes = all_axes(cell)
    return {
        "id": clipped(cell.id, 400),
        # They are pairs, since a script's objects reorder keys that look like numbers.
        "axes": [[clipped(name, 200), clipped(label, 200)] for name, label in axes.items()],
        "producer": clipped(cell.producer or "", 400),
        "artifacts": [strings.add(artifact.name) for artifact in cell.artifacts],
        "status": standing(cell),
        "limit": limit_text(cell) if standing(cell) == LIMITED else "",
        "stage": "" if cell.never_ran else clipped(cell.stage, 400),
        "message": fitted(cell.message, 2000),
        "flags": {word: clipped(text, 900) for word, text in wording.flags(cell).items()},
        "notes": [strings.add(note, 900) for note in (*cell.reasons, *cell.warnings)[:20]],
        "bugs": [clipped(bug, 400) for bug in wording.bugs_met(cell.tests, cell.bug)],
        "python": clipped(cell.python, 400),
        "platform": clipped(cell.platform, 400),
        "seconds": cell.duration,
        "memory": cell.peak_memory,
        "seed": cell.hash_seed,
        "packages": [strings.add(package) for package in packages],
        "since": _since_passed(run, cell, store, strings),
        "counts": Counter(word_for(test.outcome, test.lacks_artifact) for test in cell.tests),
    }


def _since_passed(
    run: Run, cell: CellResult, store: RunStore, strings: Strings
) -> dict[str, Any] | None:
    if cell.status == "passed":
        return None
    since = changes_since_passed(run, cell, store)
    if not since:
        return None
    run_id, changes = since
    return {"run": run_id, "changes": [strings.add(change) for change in changes]}
