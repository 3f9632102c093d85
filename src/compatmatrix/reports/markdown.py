"""The support table: which versions work together, in GitHub's Markdown."""

import re
from collections.abc import Iterator, Sequence

from compatmatrix.reports import wording
from compatmatrix.reports.columns import Column
from compatmatrix.reports.text import clipped, counted
from compatmatrix.results.record import (
    PASSING_OUTCOMES,
    RED_OUTCOMES,
    CellResult,
    Run,
    TestResult,
)

_MOST_ACROSS = 6
# Also what starts a bare link or a formula on GitHub.
_MARKUP = re.compile(r"[\\`*\[\]|#~$<>&]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.")
_ENTITIES = {"<": "&lt;", ">": "&gt;", "&": "&amp;"}
_NOT_RUN = "\N{HEAVY MINUS SIGN} not run"

Row = list[str]


def text(value: str, most: int = 300) -> str:
    """For the middle of a line, with nothing left that Markdown or HTML would act on."""
    line = " ".join(clipped(value, most).split())
    return _MARKUP.sub(lambda match: _ENTITIES.get(match[0], f"\\{match[0]}"), line)


def markdown(run: Run, columns: Sequence[Column] = ()) -> str:
    commit = run.commit and f"commit {run.commit[:10]}{' with changes' * run.dirty}"
    source = ", ".join(filter(None, [run.started[:10], run.platform, commit]))
    footer = f"Tested with compatmatrix ({source}). {wording.tally(run)}."
    return "\n".join([*caveat_lines(run), *support_lines(run, columns), text(footer, 900), ""])


def caveat_lines(run: Run) -> Iterator[str]:
    for caveat in wording.caveats(run):
        yield f"> **Note:** {text(caveat, 900)}\n"


def support_lines(run: Run, columns: Sequence[Column] = ()) -> Iterator[str]:
    """One table a matrix, then the known bugs. It is sound if cut off after any line."""
    matrices: dict[str, list[CellResult]] = {}
    for cell in run.cells:
        matrices.setdefault(cell.matrix, []).append(cell)
    for name, cells in matrices.items():
        if len(matrices) > 1:
            yield f"### {text(name)}\n"
        yield from _table(run, cells, columns)
    met = {bug for cell in run.cells for bug in wording.bugs_met(cell.tests, cell.bug)}
    if met:
        yield "**Known bugs**\n"
        yield from (_bug_item(run, bug_id) for bug_id in sorted(met))
        yield ""


def _table(run: Run, cells: Sequence[CellResult], columns: Sequence[Column]) -> Iterator[str]:
    versions = [wording.versions(run, cell) for cell in cells]
    if not any("python" in axes for axes in versions):
        # A cell that never started knows less of its Python, or nothing.
        minors = sorted({".".join(cell.python.split(".")[:2]) for cell in cells if cell.python})
        versions = [{"python": ", ".join(minors) or "-"} | axes for axes in versions]
    names = list(dict.fromkeys(name for axes in versions for name in axes))
    keys = [[axes.get(name, "-") for name in names] for axes in versions]
    if len(set(map(tuple, keys))) < len(cells):
        names, keys = ["cell", *names], [[c.id, *key] for c, key in zip(cells, keys, strict=True)]
    rows = [[text(word) for word in row] for row in [names, *keys]]
    if columns:
        results = [[text(column.name) for column in columns] + ["Notes"]]
        results += [_by_column(run, cell, columns) for cell in cells]
        if not any(row[-1] for row in results[1:]):
            results = [row[:-1] for row in results]
    else:
        results = [["Result"], *([_whole(run, cell)] for cell in cells)]
    rows = [row + result for row, result in zip(rows, results, strict=True)]
    head, *body = rows if columns else _pivoted(rows)
    yield f"| {' | '.join(head)} |\n|{' --- |' * len(head)}"
    yield from (f"| {' | '.join(row)} |" for row in body)
    yield ""


def _pivoted(rows: list[Row]) -> list[Row]:
    """The last axis that leaves no holes goes across."""
    head, *body = rows
    for at in reversed(range(len(head) - 1)):
        values = list(dict.fromkeys(row[at] for row in body))
        across: dict[tuple[str, ...], dict[str, str]] = {}
        for row in body:
            across.setdefault((*row[:at], *row[at + 1 : -1]), {})[row[at]] = row[-1]
        fills = len(across) * len(values) == len(body)
        if fills and len(across) > 1 and 1 < len(values) <= _MOST_ACROSS:
            titles = [*head[:at], *head[at + 1 : -1], *(f"{head[at]} {v}" for v in values)]
            return [titles, *([*key, *(found[v] for v in values)] for key, found in across.items())]
    return rows


def _whole(run: Run, cell: CellResult) -> str:
    entry = _entry(run, cell, cell.tests)
    if cell.status == "failed" and not any(test.outcome in RED_OUTCOMES for test in cell.tests):
        entry = "❌ fails"
    return entry + (f" ({notes})" if (notes := "; ".join(_notes(cell))) else "")


def _by_column(run: Run, cell: CellResult, columns: Sequence[Column]) -> Row:
    groups = [column.tests(cell) for column in columns]
    notes = _notes(cell)
    if cell.status == "failed" and not any(t.outcome in RED_OUTCOMES for g in groups for t in g):
        notes.insert(0, "❌ fails outside these columns")
    return [*(_entry(run, cell, tests) for tests in groups), "; ".join(notes)]


def _notes(cell: CellResult) -> list[str]:
    """Cached cells are only counted, so that a committed table does not change with the cache."""
    flags = wording.flags(cell)
    return [word if word == "allowed" else text(flags[word]) for word in flags if word != "cached"]


def _entry(run: Run, cell: CellResult, tests: Sequence[TestResult]) -> str:
    ran = [test.outcome for test in tests if test.outcome != "skipped"]

    def share(count: int) -> str:
        return f" in {count} of {counted(len(ran), 'test')}" if 0 < count < len(ran) else ""

    if cell.status == "conflict":
        return "🚫 versions conflict"
    if red := sum(outcome in RED_OUTCOMES for outcome in ran):
        return f"❌ fails{share(red)}"
    if cell.status in ("error", "cancelled"):
        return f"{_NOT_RUN}: {cell.status}"
    if "not-run" in ran:
        return _NOT_RUN
    if bugs := wording.bugs_met(tests, cell.bug):
        links = ", ".join(_bug_link(run, bug_id) for bug_id in bugs[:10])
        more = f" and {len(bugs) - 10} more" * (len(bugs) > 10)
        return f"⚠️ known bug {links}{more}{share(ran.count('known-bug'))}"
    return "✅ works" if PASSING_OUTCOMES.intersection(ran) else _NOT_RUN


def _bug_link(run: Run, bug_id: str) -> str:
    url = wording.link(wording.bug_of(run, bug_id))
    return f"[{text(bug_id)}]({url})" if url else text(bug_id)


def _bug_item(run: Run, bug_id: str) -> str:
    bug = wording.bug_of(run, bug_id)
    parts = [bug.title.rstrip(".")]
    parts += [f"Affects {' with '.join(bug.when)}"] if bug.when else []
    parts += [f"Workaround: {bug.workaround.rstrip('.')}"] if bug.workaround else []
    parts += [] if bug.url else ["Not reported upstream"]
    sentences = " ".join(f"{text(part, 900)}." for part in parts if part)
    return f"- **{_bug_link(run, bug_id)}**: {sentences}"
