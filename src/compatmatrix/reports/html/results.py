"""The tests of a run and their results, as rows of numbers that `records.js` reads."""

from typing import NamedTuple

from compatmatrix.reports import wording
from compatmatrix.reports.artifact_grids import word_for
from compatmatrix.reports.html.strings import Strings
from compatmatrix.reports.measurements import measured
from compatmatrix.results.causes import short_headline, without_places
from compatmatrix.results.record import RED_OUTCOMES, Run, TestResult
from compatmatrix.shared.test_ids import TestId

_MOST_RESULTS = 250_000
# These three are for the whole page.
_NAME_BYTES = 4 * 2**20
_NOTE_BYTES = 4 * 2**20
_TRACEBACK_BYTES = 3 * 2**20
_SHORTEST_TRACEBACK = 2000
_LONGEST_TRACEBACK = 12_000
_LEFT_OUT = "Left out to keep this page small: see `compatmatrix show`."
_NO_FILE = "Outside any test"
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


class Results(NamedTuple):
    tests: list[list[int] | None]
    """A row for each test, at its position. It is None where all its results are left out."""
    by_cell: list[list[list[int]]]
    """For each cell, a row for each result, the worst first."""


class _Row(NamedTuple):
    result: TestResult
    cell: int
    numbers: list[int]


def positions_of_tests(run: Run) -> dict[str, int]:
    """Number the tests of all cells, in the order in which they ran."""
    test_ids = dict.fromkeys(test.id for cell in run.cells for test in cell.tests)
    return {test_id: position for position, test_id in enumerate(test_ids)}


def results(run: Run, strings: Strings) -> Results:
    """Return the rows. Where room runs out, what is said of passing tests goes first."""
    positions = positions_of_tests(run)
    tests: list[list[int] | None] = [None] * len(positions)
    everything = [(test, index) for index, cell in enumerate(run.cells) for test in cell.tests]
    everything.sort(key=lambda pair: _RANKS[pair[0].outcome])
    full_size = strings.size + _NAME_BYTES
    rows = []
    for result, cell in everything[:_MOST_RESULTS]:
        position = positions[result.id]
        if tests[position] is None:
            if strings.size > full_size:
                continue
            tests[position] = _test_row(result, strings)
        milliseconds = round(result.duration * 1000)
        word = strings.add(word_for(result.outcome, result.lacks_artifact))
        rows.append(_Row(result, cell, [position, milliseconds, word, strings.add(result.bug)]))
    _add_notes(rows, strings)
    rows_by_cell: list[list[_Row]] = [[] for _ in run.cells]
    for row in rows:
        rows_by_cell[row.cell].append(row)
    _add_tracebacks(rows_by_cell, strings)
    return Results(tests, [[_trimmed(row.numbers) for row in own] for own in rows_by_cell])


def _test_row(test: TestResult, strings: Strings) -> list[int]:
    test_id = TestId.parse(test.id)
    file = test_id.path
    function = str(test_id.function) if test_id.parameters else file
    if test.collection and test.id.startswith("<"):
        file = function = _NO_FILE
    return [int(test.collection), *map(strings.add, [test.id, file, function, test.artifact])]


def _add_notes(rows: list[_Row], strings: Strings) -> None:
    full_size = strings.size + _NOTE_BYTES
    for result, _, numbers in rows:
        note = short_headline(result) if result.message else ""
        notes = [
            note,
            without_places(note),
            result.stage,
            " → ".join(result.stages),
            ", ".join(measured([result])),
            wording.blamed_part(result.blame) if result.blame else "",
            result.blame.reproducer if result.blame else "",
        ]
        if strings.size > full_size and any(notes):
            notes = [_LEFT_OUT, _LEFT_OUT, *[""] * (len(notes) - 2)]
        numbers += [strings.add(text, 900) for text in notes]


def _add_tracebacks(rows_by_cell: list[list[_Row]], strings: Strings) -> None:
    """Add each test's traceback and output to its row, while there is room.

    Every cell gets its first failure before any gets its second.
    """
    waiting = []
    for rows in rows_by_cell:
        for position, row in enumerate(rows):
            test = row.result
            if test.failures or test.output or test.outcome in RED_OUTCOMES:
                priority = (_RANKS[test.outcome], position)
                waiting.append((priority, row))
    waiting.sort(key=lambda pair: pair[0])
    fair_share = _TRACEBACK_BYTES // max(1, 2 * len(waiting))
    limit = min(_LONGEST_TRACEBACK, max(_SHORTEST_TRACEBACK, fair_share))
    full_size = strings.size + _TRACEBACK_BYTES
    for _, row in waiting:
        if strings.size > full_size:
            row.numbers.append(strings.add(_LEFT_OUT))
        else:
            row.numbers.append(strings.add(wording.failure_text(row.result), limit))
            row.numbers.append(strings.add(row.result.output, limit))


def _trimmed(numbers: list[int]) -> list[int]:
    """Drop the zeros at the end of a row, which are most of a passing test's."""
    while numbers[-1] == 0:
        numbers.pop()
    return numbers
