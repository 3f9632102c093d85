"""The support table: which versions work together, in GitHub's Markdown."""

import functools
from collections.abc import Iterator, Sequence

from compatmatrix.reports import measurements, wording
from compatmatrix.reports.artifact_grids import alike_artifacts
from compatmatrix.reports.columns import Column
from compatmatrix.reports.markdown_entries import (
    artifact_result,
    bug_link,
    cell_result,
    column_results,
)
from compatmatrix.reports.markdown_text import text
from compatmatrix.reports.pair_grids import PairGrid, Texts, are_pairs, by_matrix, pair_grid
from compatmatrix.reports.short_names import axes_text
from compatmatrix.results.pairs import all_axes
from compatmatrix.results.record import (
    CellResult,
    Run,
)
from compatmatrix.shared.pythons import without_patch
from compatmatrix.words import abbreviate

_MAX_ACROSS = 6
_CELLS_LISTED = 3
_MEASUREMENTS_LISTED = 100

Row = list[str]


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
    overall = grid.filled(functools.partial(cell_result, run))
    groups = alike_artifacts(grid, functools.partial(artifact_result, run))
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
        return [["Result"]] + [[cell_result(run, cell)] for cell in cells]
    head = [text(column.name) for column in columns] + ["Notes"]
    body = [column_results(run, cell, columns) for cell in cells]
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
    return f"- **{bug_link(run, bug_id)}**: {sentences}"
