"""What the page's script knows of each cell, within a size that does not grow with the output."""

from collections import Counter
from typing import Any, NamedTuple

import msgspec

from compatmatrix.history.store import RunFolder, RunStore
from compatmatrix.history.triage import changes_since_passed
from compatmatrix.reports import wording
from compatmatrix.reports.artifact_grids import ArtifactGrid, Entry, artifact_grids
from compatmatrix.reports.measurements import measured, number
from compatmatrix.reports.pair_grids import are_pairs, by_matrix, pair_grid
from compatmatrix.reports.short_names import Names
from compatmatrix.reports.text import clipped
from compatmatrix.results.causes import short_headline
from compatmatrix.results.pairs import all_axes, producer_versions
from compatmatrix.results.record import RED_OUTCOMES, CellResult, Run, TestResult

_MOST_TESTS = 120_000
# These four are for the whole page.
_NAME_BYTES = 4 * 2**20
_TRACEBACK_BYTES = 3 * 2**20
_LOG_BYTES = 3 * 2**20
_MEASUREMENT_BYTES = 2**20
_SHORTEST_TRACEBACK = 2000
_LONGEST_TRACEBACK = 12_000
_LONGEST_LOG = 200_000
_RED_LOG_WEIGHT = 8
"""The log of a red cell gets this many times the room of another's."""
_RANKS = {
    **dict.fromkeys(RED_OUTCOMES, 0),
    "flaky": 1,
    "stale": 1,
    "known-bug": 2,
    "not-run": 3,
    "skipped": 4,
    "passed": 5,
}
"""Outcomes with a lower rank are shown first, and are the last to be left out."""


class _Strings:
    """A table that holds each text once, since cells share most of theirs.

    The rest of the data refers to a text by its number. Number 0 is the empty text.
    """

    def __init__(self) -> None:
        self.numbers = {"": 0}
        self.size = 0
        self._numbers_before_clipping: dict[tuple[str, int], int] = {}

    def add(self, text: str | None, limit: int = 400) -> int:
        """Return the number of the text, clipped to `limit` characters."""
        text = text or ""
        number = self._numbers_before_clipping.get((text, limit))
        if number is not None:
            return number
        shown = clipped(text, limit)
        if shown not in self.numbers:
            self.numbers[shown] = len(self.numbers)
            self.size += _size(shown)
        self._numbers_before_clipping[text, limit] = self.numbers[shown]
        return self.numbers[shown]


class _TestRow(NamedTuple):
    test: TestResult
    numbers: list[int]
    """Its milliseconds, then the numbers of its texts, in the order that `testsOf` reads them."""


def page_data(run: Run, folder: RunFolder, store: RunStore, bundle: str | None) -> dict[str, Any]:
    strings = _Strings()
    rows_by_cell = _test_rows(run, strings)
    _add_tracebacks(rows_by_cell, strings)
    cells = []
    for cell, rows, log_bytes in zip(run.cells, rows_by_cell, _log_sizes(run), strict=True):
        entry = _cell(run, cell, store, strings)
        entry["repro"] = clipped(wording.repro_command(run, cell.id, bundle), 9000)
        entry["tests"] = [row.numbers for row in rows]
        entry["log"] = _fitted(folder.log(cell.id), log_bytes)
        cells.append(entry)
    bugs = {
        clipped(bug_id, 400): {"title": clipped(bug.title, 400), "url": wording.link(bug)}
        for bug_id, bug in run.bugs.items()
    }
    pair_grids = _pair_grids(run, strings)
    return {
        "cells": cells,
        "pairGrids": pair_grids,
        "bugs": list(bugs.items()),
        "strings": list(strings.numbers),
    }


def _pair_grids(run: Run, strings: _Strings) -> list[dict[str, Any]]:
    """Return the layout of each matrix of pairs, with what became of each artifact in each pair."""
    positions = {cell.id: position for position, cell in enumerate(run.cells)}
    full_size = strings.size + _MEASUREMENT_BYTES

    def entry_numbers(entry: Entry) -> list[int]:
        """Return the number of its word, then those of each measurement's name and value."""
        texts = [entry.word]
        for test in entry.tests:
            for name, value in test.measurements.items():
                if strings.size < full_size:
                    texts += [name, number(value)]
        return list(map(strings.add, texts))

    def place(pair: CellResult | None, artifact: ArtifactGrid) -> list[int] | None:
        return pair and [positions[pair.id], *entry_numbers(artifact.entries[pair.id])]

    def figure(artifact: ArtifactGrid) -> dict[str, Any]:
        return {
            "name": clipped(artifact.name, 200),
            "producers": _side(artifact.grid.producers),
            "consumers": _side(artifact.grid.consumers),
            "rows": [[place(pair, artifact) for pair in row] for row in artifact.grid.rows],
        }

    grids = []
    for matrix, cells in by_matrix(run.cells).items():
        if are_pairs(cells):
            figures = [figure(artifact) for artifact in artifact_grids(pair_grid(cells))]
            grids.append({"matrix": clipped(matrix, 400), "artifacts": figures})
    return grids


def _side(side: Names) -> dict[str, Any]:
    return {
        "titles": [clipped(title, 200) for title in side.titles],
        "labels": [[clipped(label, 200) for label in name.labels] for name in side.members],
    }


def _log_sizes(run: Run) -> list[int]:
    """Return how many bytes the log of each cell may take."""
    weights = [_RED_LOG_WEIGHT if cell.is_red else 1 for cell in run.cells]
    share = _LOG_BYTES // max(1, sum(weights))
    return [min(_LONGEST_LOG, share * weight) for weight in weights]


def _test_rows(run: Run, strings: _Strings) -> list[list[_TestRow]]:
    """Return the rows of each cell, worst first. Where room runs out, passing tests go first."""
    everything = [(test, index) for index, cell in enumerate(run.cells) for test in cell.tests]
    everything.sort(key=lambda pair: _RANKS[pair[0].outcome])
    rows_by_cell: list[list[_TestRow]] = [[] for _ in run.cells]
    for test, cell_index in everything[:_MOST_TESTS]:
        if strings.size > _NAME_BYTES:
            break
        milliseconds = round(test.duration * 1000)
        note = short_headline(test) if test.message else ""
        texts = [test.id, test.outcome, " → ".join(test.stages), test.stage, test.bug, note]
        numbers = [milliseconds, *map(strings.add, texts)]
        numbers.append(strings.add(", ".join(measured([test])), 4000))
        rows_by_cell[cell_index].append(_TestRow(test, numbers))
    return rows_by_cell


def _add_tracebacks(rows_by_cell: list[list[_TestRow]], strings: _Strings) -> None:
    """Add each test's traceback and output to its row, while there is room.

    Every cell gets its first failure before any gets its second.
    """
    waiting = []
    for rows in rows_by_cell:
        for position, row in enumerate(rows):
            test = row.test
            if test.failures or test.output or test.outcome in RED_OUTCOMES:
                priority = (_RANKS[test.outcome], position)
                waiting.append((priority, row))
    waiting.sort(key=lambda pair: pair[0])
    fair_share = _TRACEBACK_BYTES // max(1, 2 * len(waiting))
    limit = min(_LONGEST_TRACEBACK, max(_SHORTEST_TRACEBACK, fair_share))
    full_size = strings.size + _TRACEBACK_BYTES
    for _, row in waiting:
        if strings.size > full_size:
            notice = "Left out to keep this page small: see `compatmatrix show`."
            row.numbers.append(strings.add(notice))
        else:
            row.numbers.append(strings.add(wording.failure_text(row.test), limit))
            row.numbers.append(strings.add(row.test.output, limit))


def _cell(run: Run, cell: CellResult, store: RunStore, strings: _Strings) -> dict[str, Any]:
    versions = sorted(cell.packages.items())
    versions += sorted(producer_versions(cell, run.aliases).items())
    packages = [f"{name} {version}" for name, version in versions]
    axes = all_axes(cell)
    return {
        "id": clipped(cell.id, 400),
        "matrix": clipped(cell.matrix, 400),
        # They are pairs, since a script's objects reorder keys that look like numbers.
        "axes": [[clipped(name, 200), clipped(label, 200)] for name, label in axes.items()],
        "producer": clipped(cell.producer or "", 400),
        "artifacts": [strings.add(artifact.name) for artifact in cell.artifacts],
        "status": cell.status,
        "stage": "" if cell.never_ran else clipped(cell.stage, 400),
        "message": _fitted(cell.message, 2000),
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
        "counts": Counter(test.outcome for test in cell.tests),
    }


def _since_passed(
    run: Run, cell: CellResult, store: RunStore, strings: _Strings
) -> dict[str, Any] | None:
    if cell.status == "passed":
        return None
    since = changes_since_passed(run, cell, store)
    if not since:
        return None
    run_id, changes = since
    return {"run": run_id, "changes": [strings.add(change) for change in changes]}


def _fitted(text: str, byte_limit: int) -> str:
    """Clip a text until it takes at most so many bytes in the page, its quotes aside."""
    shown = clipped(text, byte_limit)
    size = _size(shown)
    while size > byte_limit + len('""'):
        shown = clipped(text, len(shown) * byte_limit // size)
        size = _size(shown)
    return shown


def _size(text: str) -> int:
    """Return the bytes that a text takes in the page, where "<" takes six."""
    return len(msgspec.json.encode(text)) + 5 * text.count("<")
