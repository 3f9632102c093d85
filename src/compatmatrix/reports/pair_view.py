"""A matrix of pairs in the terminal: producers across, consumers down, a grid for each artifact."""

import itertools
from collections.abc import Iterator, Sequence

from compatmatrix.reports.artifact_grids import UNTESTED, Alike, alike_artifacts
from compatmatrix.reports.layout import field, folded, width_of
from compatmatrix.reports.pair_grids import PairGrid, Texts, pair_grid
from compatmatrix.reports.progress import status_with_notes
from compatmatrix.reports.short_names import axes_text
from compatmatrix.reports.standing import standing
from compatmatrix.reports.text import STYLES, Printer, Span, printable, text_of
from compatmatrix.results.record import CellResult

_ROWS_IN_FULL = 60
"""Where the artifacts' grids have more rows than this in all, a run of equal rows is cut short."""
_SHORTEST_RUN_CUT = 4
_GAP = 2
_LEGEND = {
    "missing": "the producer was red, and did not make it",
    "missing (bug)": "the producer met a known bug, and did not make it",
    "missing (skip)": "the producer's test was skipped",
    UNTESTED: "the pair has no case for it",
}
_MISSING_STYLES = {"missing": "yellow", "missing (bug)": "blue"}


def print_pairs(out: Printer, matrix: str, pairs: Sequence[CellResult]) -> None:
    """Print the status of each pair, then a grid for each set of artifacts that fared alike."""
    grid = pair_grid(pairs)
    subtitle = folded(out, axes_text(grid.fixed), len(matrix) + 2)
    out.line()
    out.line((matrix, "bold"), (f"  {subtitle}" if subtitle else "", "dim"))
    _print_grid(out, grid, grid.filled(lambda pair: status_with_notes(pair)[0]), cut_runs=False)
    statuses = grid.filled(standing)
    groups = []
    for group in alike_artifacts(grid, lambda _, entry: entry.word):
        if group.texts == statuses:
            _print_title(out, group.artifacts, "the same for ")
        else:
            groups.append(group)
    _print_key(out, grid)
    _print_artifacts(out, groups)


def _print_key(out: Printer, grid: PairGrid) -> None:
    key = grid.key()
    if key:
        out.line()
    for name in key:
        field(out, name.text, [f"{axis} {label}" for axis, label in name.rest.items()], "dim")


def _print_artifacts(out: Printer, groups: list[Alike]) -> None:
    is_long = sum(len(group.texts) for group in groups) > _ROWS_IN_FULL
    shown: set[str] = set()
    for artifacts, grid, texts in groups:
        shown.update(*texts)
        out.line()
        _print_title(out, artifacts)
        if texts:
            _print_grid(out, grid, texts, cut_runs=is_long)
        else:
            out.line(("  skipped in every pair", "dim"))
    for word, meaning in _LEGEND.items():
        if word in shown:
            out.line((f"  {word}: {meaning}", "dim"))


def _print_title(out: Printer, artifacts: list[str], start: str = "") -> None:
    noun = "artifact" if len(artifacts) == 1 else "artifacts"
    field(out, start + noun, artifacts, "bold")


def _print_grid(out: Printer, grid: PairGrid, texts: Texts, cut_runs: bool) -> None:
    """Print a grid, in several parts if its producers do not fit side by side."""
    margin = len(grid.consumers.titles)
    rows = [*_head(grid), *_body(grid, texts, cut_runs)]
    columns = list(zip(*rows, strict=True))
    room = width_of(out) - sum(map(_width, columns[:margin]))
    parts: list[list[tuple[Span, ...]]] = [[]]
    used = 0
    for column in columns[margin:]:
        if parts[-1] and used + _width(column) > room:
            parts.append([])
            used = 0
        parts[-1].append(column)
        used += _width(column)
    for number, part in enumerate(parts):
        if number:
            out.line()
        out.table([list(row) for row in zip(*columns[:margin], *part, strict=True)], indent=2)


def _head(grid: PairGrid) -> Iterator[list[Span]]:
    """Yield a row for each axis of the producers, then the titles of the consumers' axes."""
    padding = [""] * (len(grid.consumers.titles) - 1)
    for position, title in enumerate(grid.producers.titles):
        labels = [name.labels[position] for name in grid.producers.members]
        yield [*padding, (title, "dim"), *labels]
    titles = [(title, "dim") for title in grid.consumers.titles]
    yield [*titles, *[""] * len(grid.producers.members)]


def _body(grid: PairGrid, texts: Texts, cut_runs: bool) -> Iterator[list[Span]]:
    named = zip(grid.consumers.members, texts, strict=True)
    for (_, words), group in itertools.groupby(named, lambda row: (row[0].kind, row[1])):
        rows: list[list[Span]] = [[*name.labels, *map(_styled, words)] for name, _ in group]
        if cut_runs and len(rows) >= _SHORTEST_RUN_CUT:
            padding = [""] * (len(rows[0]) - 1)
            rows[1:-1] = [[(f"({len(rows) - 2} alike)", "dim"), *padding]]
        yield from rows


def _styled(text: str) -> Span:
    style = _MISSING_STYLES.get(text) or STYLES.get(text.partition(" ")[0], "dim")
    return (text, style) if text else ""


def _width(column: Sequence[Span]) -> int:
    return _GAP + max(len(printable(text_of(span))) for span in column)
