"""What the support table says in one place: of a cell, some of its tests, or an artifact."""

from collections.abc import Sequence

from compatmatrix.reports import measurements, wording
from compatmatrix.reports.artifact_grids import Entry
from compatmatrix.reports.columns import Column
from compatmatrix.reports.markdown_text import text
from compatmatrix.reports.standing import files_stopped
from compatmatrix.results.record import (
    PASSING_OUTCOMES,
    RED_OUTCOMES,
    CellResult,
    Run,
    TestResult,
)
from compatmatrix.words import abbreviate, counted, shortened

_MEASUREMENTS_IN_ENTRY = 3
_OPERATORS_IN_ENTRY = 3
_BUGS_LISTED = 10
_NOT_RUN = "\N{HEAVY MINUS SIGN} not run"
_NOT_MADE = "\N{HEAVY MINUS SIGN} not made"
_CONFLICT = "🚫 versions conflict"


def artifact_result(run: Run, pair: CellResult, entry: Entry) -> str:
    """Return what a pair made of one artifact, with the pair's notes and what it measured."""
    bugs = wording.bugs_met(entry.tests)
    if entry.is_missing:
        reasons = {"known-bug": f"known bug {_bug_links(run, bugs)}", "skipped": "skipped"}
        result = f"{_NOT_MADE}: {reasons.get(entry.outcome, 'the producer is red')}"
    elif entry.outcome == "skipped":
        result = "\N{HEAVY MINUS SIGN} skipped"
    elif entry.outcome in ("error", "cancelled"):
        result = f"{_NOT_RUN}: {entry.outcome}"
    elif entry.outcome == "conflict":
        result = _CONFLICT
    else:
        result = _tests_result(run, entry.tests, pair.bug)
    notes = []
    if pair.allowed and pair.is_red and entry.outcome not in PASSING_OUTCOMES:
        notes.append("allowed")
    if pair.forced:
        notes.append("forced")
    if entry.outcome in ("flaky", "stale"):
        notes.append(entry.outcome)
    notes += map(text, shortened(measurements.measured(entry.tests), _MEASUREMENTS_IN_ENTRY))
    return f"{result} ({'; '.join(notes)})" if notes else result


def cell_result(run: Run, cell: CellResult) -> str:
    if cell.status == "failed" and not _has_red(cell.tests):
        result = "❌ fails"
    else:
        result = _result(run, cell, cell.tests)
    notes = "; ".join(_notes(cell))
    return f"{result} ({notes})" if notes else result


def column_results(run: Run, cell: CellResult, columns: Sequence[Column]) -> list[str]:
    """Return a cell's result in each column, then its notes."""
    tests_by_column = [column.tests(cell) for column in columns]
    notes = _notes(cell)
    if cell.status == "failed" and not any(map(_has_red, tests_by_column)):
        notes.insert(0, "❌ fails outside these columns")
    results = [_result(run, cell, tests) for tests in tests_by_column]
    return [*results, "; ".join(notes)]


def _has_red(tests: Sequence[TestResult]) -> bool:
    return any(test.outcome in RED_OUTCOMES for test in tests)


def _notes(cell: CellResult) -> list[str]:
    flags = wording.flags(cell)
    # Cached cells are only counted, so that a committed table does not change with the cache.
    flags.pop("cached", None)
    if "allowed" in flags:
        flags["allowed"] = "allowed"
    return [text(note) for note in flags.values()]


def _result(run: Run, cell: CellResult, tests: Sequence[TestResult]) -> str:
    """Return what the table says of these tests of a cell."""
    if cell.status == "conflict":
        return _CONFLICT
    if cell.status in ("error", "cancelled") and not _has_red(tests):
        return f"{_NOT_RUN}: {cell.status}"
    return _tests_result(run, tests, cell.bug)


def _tests_result(run: Run, tests: Sequence[TestResult], cell_bug: str | None) -> str:
    outcomes = [test.outcome for test in tests if test.outcome != "skipped"]
    red_count = sum(outcome in RED_OUTCOMES for outcome in outcomes)
    if red_count:
        return f"❌ fails{_share(red_count, len(outcomes))}{_operators(tests)}"
    if "not-run" in outcomes:
        return _NOT_RUN
    bugs = wording.bugs_met(tests, cell_bug)
    if bugs:
        links = _bug_links(run, bugs)
        return f"⚠️ known bug {links}{_bug_share(tests, len(outcomes))}"
    return "✅ works" if PASSING_OUTCOMES.intersection(outcomes) else _NOT_RUN


def _operators(tests: Sequence[TestResult]) -> str:
    """Return " at Gelu, Resize" for the operators that are blamed, or nothing."""
    names = dict.fromkeys(text(test.blame.operator) for test in tests if test.blame)
    return f" at {abbreviate(names, _OPERATORS_IN_ENTRY)}" if names else ""


def _bug_share(tests: Sequence[TestResult], total: int) -> str:
    """Return how much of the tests known bugs stopped. A file is not counted as one test."""
    stopped = sum(test.outcome == "known-bug" for test in tests)
    files = files_stopped(tests)
    if not files or stopped == total:
        return _share(stopped, total)
    in_tests = _share(stopped - files, total - files)
    in_files = f" in {counted(files, 'whole file')}"
    return f"{in_files} and{in_tests}" if in_tests else in_files


def _share(count: int, total: int) -> str:
    """Return " in 2 of 5 tests", or nothing where it is all of them or none."""
    return f" in {count} of {counted(total, 'test')}" if 0 < count < total else ""


def _bug_links(run: Run, bug_ids: Sequence[str]) -> str:
    return abbreviate((bug_link(run, bug_id) for bug_id in bug_ids), _BUGS_LISTED)


def bug_link(run: Run, bug_id: str) -> str:
    url = wording.link(wording.bug_of(run, bug_id))
    return f"[{text(bug_id)}]({url})" if url else text(bug_id)
