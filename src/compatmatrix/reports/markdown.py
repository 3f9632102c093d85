"""The support table: which versions work together, in GitHub's Markdown."""

import functools
import re
from collections.abc import Iterator, Sequence

from compatmatrix.reports import measurements, wording
from compatmatrix.reports.artifact_grids import Entry, alike_artifacts
from compatmatrix.reports.columns import Column
from compatmatrix.reports.pair_grids import PairGrid, Texts, are_pairs, by_matrix, pair_grid
from compatmatrix.reports.short_names import axes_text
from compatmatrix.reports.standing import files_stopped
from compatmatrix.reports.text import clipped
from compatmatrix.results.pairs import all_axes
from compatmatrix.results.record import (
    PASSING_OUTCOMES,
    RED_OUTCOMES,
    CellResult,
    Run,
    TestResult,
)
from compatmatrix.shared.pythons import without_patch
from compatmatrix.words import abbreviate, counted, shortened

_MAX_ACROSS = 6
_BUGS_LISTED = 10
_OPERATORS_IN_ENTRY = 3
_CELLS_LISTED = 3
_MEASUREMENTS_IN_ENTRY = 3
_MEASUREMENTS_LISTED = 100
_MARKUP = re.compile(
    r"""
    [\\`*\[\]|\#~$<>&]          # signs of Markdown, HTML, or a formula on GitHub
    | (?<![^\W_])_ | _(?![^\W_])  # an underscore, unless it is inside a word
    | :(?=//) | (?<=www)\.        # what makes a bare link
    """,
    re.VERBOSE,
)
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_NOT_RUN = "\N{HEAVY MINUS SIGN} not run"
_NOT_MADE = "\N{HEAVY MINUS SIGN} not made"
_CONFLICT = "🚫 versions conflict"

Row = list[str]


def text(value: str, limit: int = 300) -> str:
    """Return text for the middle of a line, with nothing that Markdown or HTML would act on."""
    line = " ".join(clipped(value, limit).split())
    return _MARKUP.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), line)


def markdown(run: Run, columns: Sequence[Column] = ()) -> str:
    return "\n".join([*caveat_lines(run), *support_lines(run, columns), _footer(run), ""])


def _footer(run: Run) -> str:
    facts = [run.started[:10], run.platform]
    if run.commit:
        changes = " with changes" if run.dirty else ""
        facts.append(f"commit {run.commit[:10]}{changes}")
    source = ", ".join(filter(None, facts))
    return text(f"Tested with compatmatrix ({source}). {wording.tally(run)}.", 900)


def caveat_lines(run: Run) -> Iterator[str]:
    for caveat in wording.caveats(run):
        yield f"> **Note:** {text(caveat, 900)}\n"


def support_lines(run: Run, columns: Sequence[Column] = ()) -> Iterator[str]:
    """Yield the tables of each matrix, the known bugs, the blame and the measurements.

    The text may be cut after any line.
    """
    matrices = by_matrix(run.cells)
    for name, cells in matrices.items():
        if len(matrices) > 1:
            yield f"### {text(name)}\n"
        if are_pairs(cells) and not columns:
            yield from _pair_tables(run, cells)
        else:
            yield from _table(run, cells, columns)
    met = {bug for cell in run.cells for bug in wording.bugs_met(cell.tests, cell.bug)}
    if met:
        yield "**Known bugs**\n"
        for bug_id in sorted(met):
            yield _bug_item(run, bug_id)
        yield ""
    yield from _blame_lines(run)
    yield from _measurement_table(run)


def _blame_lines(run: Run) -> Iterator[str]:
    """Yield each part of a model that is blamed, with its reproducer and its cells."""
    cells_by_blame: dict[str, dict[str, None]] = {}
    for cell in run.cells:
        for test in cell.tests:
            if test.blame:
                cells_by_blame.setdefault(wording.blame_text(test.blame), {})[cell.id] = None
    if not cells_by_blame:
        return
    yield "**Blame**\n"
    for blame, cell_ids in cells_by_blame.items():
        yield f"- In {text(abbreviate(cell_ids, _CELLS_LISTED), 900)}: {text(blame, 900)}"
    yield ""


def _measurement_table(run: Run) -> Iterator[str]:
    spreads = measurements.spreads(run.cells, _MEASUREMENTS_LISTED)
    if not spreads:
        return
    rows = [list(map(text, spread.row())) for spread in spreads[:_MEASUREMENTS_LISTED]]
    yield "**Measurements**\n"
    yield from _table_lines([list(measurements.TITLES), *rows])
    if len(spreads) > len(rows):
        yield f"And {len(spreads) - len(rows):,} more, which `compatmatrix show --json` has.\n"


def _pair_tables(run: Run, pairs: Sequence[CellResult]) -> Iterator[str]:
    """Yield the results of the pairs, then a table for each set of artifacts that fared alike."""
    grid = pair_grid(pairs, functools.partial(wording.versions, run))
    overall = grid.filled(functools.partial(_cell_result, run))
    groups = alike_artifacts(grid, functools.partial(_artifact_result, run))
    if grid.fixed:
        yield f"With {text(axes_text(grid.fixed), 900)}.\n"
    like_the_pairs = [_artifacts_title(one.artifacts) for one in groups if one.texts == overall]
    yield f"**{'. '.join(['All tests', *like_the_pairs])}**\n"
    yield from _table_lines(_pair_rows(grid, overall))
    key = [f"- {text(name.text)}: {text(axes_text(name.rest), 900)}" for name in grid.key()]
    if key:
        yield from [*key, ""]
    for artifacts, part, results in groups:
        if results == overall:
            continue
        yield f"**{_artifacts_title(artifacts)}**\n"
        if results:
            yield from _table_lines(_pair_rows(part, results))
        else:
            yield "Skipped in every pair.\n"


def _artifacts_title(artifacts: list[str]) -> str:
    noun = "Artifact" if len(artifacts) == 1 else "Artifacts"
    return f"{noun} {', '.join(map(text, artifacts))}"


def _pair_rows(grid: PairGrid, results: Texts) -> list[Row]:
    head = list(grid.consumers.titles)
    for name in grid.producers.members:
        head.append(axes_text(dict(zip(grid.producers.titles, name.labels, strict=True))))
    rows = [list(map(text, head))]
    for name, row in zip(grid.consumers.members, results, strict=True):
        rows.append([*map(text, name.labels), *row])
    return rows


def _artifact_result(run: Run, pair: CellResult, entry: Entry) -> str:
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


def _table(run: Run, cells: Sequence[CellResult], columns: Sequence[Column]) -> Iterator[str]:
    left = _version_rows(run, cells)
    right = _result_rows(run, cells, columns)
    rows = [versions + results for versions, results in zip(left, right, strict=True)]
    if not columns:
        rows = _pivoted(rows)
    yield from _table_lines(rows)


def _table_lines(rows: list[Row]) -> Iterator[str]:
    head, *body = rows
    yield _table_line(head) + "\n" + _table_line(["---"] * len(head))
    yield from map(_table_line, body)
    yield ""


def _table_line(row: Row) -> str:
    return f"| {' | '.join(row)} |"


def _version_rows(run: Run, cells: Sequence[CellResult]) -> list[Row]:
    """Return the left of the table: a row of titles, then the versions of each cell."""
    versions = [wording.versions(run, cell, all_axes(cell)) for cell in cells]
    if not any("python" in axes for axes in versions):
        # A cell that never started knows less of its Python, or nothing.
        minors = {without_patch(cell.python) for cell in cells if cell.python}
        python = ", ".join(sorted(minors)) or "-"
        versions = [{"python": python} | axes for axes in versions]
    names = list(dict.fromkeys(name for axes in versions for name in axes))
    body = []
    for axes in versions:
        body.append([axes.get(name, "-") for name in names])
    are_distinct = len({tuple(row) for row in body}) == len(body)
    if not are_distinct:
        names.insert(0, "cell")
        for cell, row in zip(cells, body, strict=True):
            row.insert(0, cell.id)
    return [list(map(text, row)) for row in [names, *body]]


def _result_rows(run: Run, cells: Sequence[CellResult], columns: Sequence[Column]) -> list[Row]:
    """Return the right of the table: a row of titles, then the results of each cell."""
    if not columns:
        return [["Result"]] + [[_cell_result(run, cell)] for cell in cells]
    head = [text(column.name) for column in columns] + ["Notes"]
    body = [_column_results(run, cell, columns) for cell in cells]
    has_notes = any(row[-1] for row in body)
    if has_notes:
        return [head, *body]
    return [row[:-1] for row in [head, *body]]


def _pivoted(rows: list[Row]) -> list[Row]:
    """Turn the last axis that leaves no holes into columns. Each row ends with its result."""
    head, *body = rows
    axis_count = len(head) - 1
    for axis in reversed(range(axis_count)):
        values = list(dict.fromkeys(row[axis] for row in body))
        grid: dict[tuple[str, ...], dict[str, str]] = {}
        for row in body:
            results = grid.setdefault(_other_axes(row, axis), {})
            results[row[axis]] = row[-1]
        is_full = len(grid) * len(values) == len(body)
        if not (is_full and len(grid) > 1 and 1 < len(values) <= _MAX_ACROSS):
            continue
        titles = [f"{head[axis]} {value}" for value in values]
        pivoted = [[*_other_axes(head, axis), *titles]]
        for labels, results in grid.items():
            pivoted.append([*labels, *(results[value] for value in values)])
        return pivoted
    return rows


def _other_axes(row: Row, axis: int) -> tuple[str, ...]:
    return (*row[:axis], *row[axis + 1 : -1])


def _cell_result(run: Run, cell: CellResult) -> str:
    if cell.status == "failed" and not _has_red(cell.tests):
        result = "❌ fails"
    else:
        result = _result(run, cell, cell.tests)
    notes = "; ".join(_notes(cell))
    return f"{result} ({notes})" if notes else result


def _column_results(run: Run, cell: CellResult, columns: Sequence[Column]) -> Row:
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
    return abbreviate((_bug_link(run, bug_id) for bug_id in bug_ids), _BUGS_LISTED)


def _bug_link(run: Run, bug_id: str) -> str:
    url = wording.link(wording.bug_of(run, bug_id))
    return f"[{text(bug_id)}]({url})" if url else text(bug_id)


def _bug_item(run: Run, bug_id: str) -> str:
    bug = wording.bug_of(run, bug_id)
    parts = [bug.title.rstrip(".")]
    if bug.when:
        parts.append(f"Affects {' with '.join(bug.when)}")
    if bug.workaround:
        parts.append(f"Workaround: {bug.workaround.rstrip('.')}")
    if not bug.url:
        parts.append("Not reported upstream")
    sentences = " ".join(f"{text(part, 900)}." for part in parts if part)
    return f"- **{_bug_link(run, bug_id)}**: {sentences}"
