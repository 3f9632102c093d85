"""What the page's script knows of each cell, within a size that does not grow with the output."""

from collections import Counter
from typing import Any

import msgspec

from compatmatrix.reports import wording
from compatmatrix.reports.text import clipped
from compatmatrix.results.causes import short_headline
from compatmatrix.results.record import RED_OUTCOMES, CellResult, Run, TestResult
from compatmatrix.results.store import RunFolder, RunStore
from compatmatrix.results.triage import changes_since_passed

_MOST_TESTS = 120_000
_NAME_BYTES, _TRACEBACK_BYTES, _LOG_BYTES = 4 * 2**20, 3 * 2**20, 3 * 2**20
_LONGEST_TEXT, _LONGEST_LOG = 12_000, 200_000
_RANKS = dict.fromkeys(RED_OUTCOMES, 0) | {"flaky": 1, "stale": 1, "known-bug": 2, "not-run": 3}
_RANKS |= {"skipped": 4, "passed": 5}


class _Strings:
    """Each distinct text once, since cells share most of theirs. Number 0 is the empty one."""

    def __init__(self) -> None:
        self.numbers = {"": 0}
        self.size = 0
        self._seen: dict[tuple[str, int], int] = {}

    def add(self, text: str | None, most: int = 400) -> int:
        key = text or "", most
        if key not in self._seen:
            shown = clipped(*key)
            if shown not in self.numbers:
                self.numbers[shown] = len(self.numbers)
                self.size += _size(shown)
            self._seen[key] = self.numbers[shown]
        return self._seen[key]


def page_data(run: Run, folder: RunFolder, store: RunStore, bundle: str | None) -> dict[str, Any]:
    strings = _Strings()
    rows = _test_rows(run, strings)
    _add_tracebacks(rows, strings)
    weights = [8 if cell.is_red else 1 for cell in run.cells]
    share = _LOG_BYTES // max(1, sum(weights))
    cells = [
        _cell(run, cell, store, strings)
        | {
            "repro": clipped(wording.repro_command(run, cell.id, bundle), 9000),
            "tests": [row for _, row in tests],
            "log": _fitted(folder.log(cell.id), min(_LONGEST_LOG, share * weight)),
        }
        for cell, tests, weight in zip(run.cells, rows, weights, strict=True)
    ]
    bugs = {
        clipped(bug_id, 400): {"title": clipped(bug.title, 400), "url": wording.link(bug)}
        for bug_id, bug in run.bugs.items()
    }
    return {"cells": cells, "bugs": list(bugs.items()), "strings": list(strings.numbers)}


_Rows = list[list[tuple[TestResult, list[int]]]]


def _test_rows(run: Run, strings: _Strings) -> _Rows:
    """By cell, worst first. Where there is no room for all, passing tests are left out first."""
    everything = [(test, at) for at, cell in enumerate(run.cells) for test in cell.tests]
    everything.sort(key=lambda pair: _RANKS[pair[0].outcome])
    rows: _Rows = [[] for _ in run.cells]
    for test, at in everything[:_MOST_TESTS]:
        if strings.size > _NAME_BYTES:
            break
        note = short_headline(test) if test.message else ""
        texts = [test.id, test.outcome, " → ".join(test.stages), test.stage, test.bug, note]
        rows[at].append((test, [round(test.duration * 1000), *map(strings.add, texts)]))
    return rows


def _add_tracebacks(rows: _Rows, strings: _Strings) -> None:
    """Round by round, so that every cell has its first failure before any has its second."""
    waiting = [
        (_RANKS[test.outcome], place, test, row)
        for tests in rows
        for place, (test, row) in enumerate(tests)
        if test.failures or test.output or test.outcome in RED_OUTCOMES
    ]
    waiting.sort(key=lambda entry: entry[:2])
    most = min(_LONGEST_TEXT, max(2000, _TRACEBACK_BYTES // max(1, 2 * len(waiting))))
    limit = strings.size + _TRACEBACK_BYTES
    for *_, test, row in waiting:
        if strings.size > limit:
            row.append(strings.add("Left out to keep this page small: see `compatmatrix show`."))
        else:
            row += [strings.add(text, most) for text in (wording.failure_text(test), test.output)]


def _cell(run: Run, cell: CellResult, store: RunStore, strings: _Strings) -> dict[str, Any]:
    since = changes_since_passed(run, cell, store) if cell.status != "passed" else None
    return {
        "id": clipped(cell.id, 400),
        "matrix": clipped(cell.matrix, 400),
        # Pairs, since a script's objects reorder keys that look like numbers.
        "axes": [[clipped(name, 200), clipped(label, 200)] for name, label in cell.axes.items()],
        "status": cell.status,
        "stage": clipped(cell.stage, 400),
        "message": _fitted(cell.message, 2000),
        "flags": {word: clipped(text, 900) for word, text in wording.flags(cell).items()},
        "notes": [strings.add(note, 900) for note in (*cell.reasons, *cell.warnings)[:20]],
        "bugs": [clipped(bug, 400) for bug in wording.bugs_met(cell.tests, cell.bug)],
        "python": clipped(cell.python, 400),
        "platform": clipped(cell.platform, 400),
        "seconds": cell.duration,
        "memory": cell.peak_memory,
        "seed": cell.hash_seed,
        "packages": [strings.add(f"{n} {version}") for n, version in sorted(cell.packages.items())],
        "since": since and {"run": since[0], "changes": list(map(strings.add, since[1]))},
        "counts": Counter(test.outcome for test in cell.tests),
    }


def _fitted(text: str, most_bytes: int) -> str:
    shown = clipped(text, most_bytes)
    while (size := _size(shown)) > most_bytes + 2:
        shown = clipped(text, len(shown) * most_bytes // size)
    return shown


def _size(text: str) -> int:
    """In the page, where "<" takes six bytes."""
    return len(msgspec.json.encode(text)) + 5 * text.count("<")
