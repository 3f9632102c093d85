"""A matrix of pairs in the terminal: producers across, consumers down, a grid for each artifact."""

import itertools
from collections.abc import Iterator, Sequence

from compatmatrix.reports.layout import field, folded, width_of
from compatmatrix.reports.pair_grids import UNTESTED, PairGrid, entries, pair_grid
from compatmatrix.reports.progress import status_with_notes
from compatmatrix.reports.text import STYLES, Printer, Span, printable, text_of
from compatmatrix.results.record import CellResult
from compatmatrix.words import counted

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

_Texts = tuple[tuple[str, ...], ...]


def print_pairs(out: Printer, matrix: str, pairs: Sequence[CellResult]) -> None:
    """Print the status of each pair, then a grid for each set of artifacts that fared alike."""
    grid = pair_grid(pairs)
    fixed = grid.consumers.fixed | grid.producers.fixed
    subtitle = ", ".join(f"{name} {label}" for name, label in fixed.items())
    subtitle = folded(out, subtitle, len(matrix) + 2)
    out.line()
    out.line((matrix, "bold"), (f"  {subtitle}" if subtitle else "", "dim"))
    alike = _artifacts_by_grid(grid)
    like_the_pairs = alike.pop(grid.filled(lambda pair: pair.status), None)
    _print_grid(out, grid, grid.filled(lambda pair: status_with_notes(pair)[0]), cut_runs=False)
    if like_the_pairs:
        _print_title(out, like_the_pairs, "the same for ")
    is_long = len(alike) * len(grid.rows) > _ROWS_IN_FULL
    shown: set[str] = set()
    for texts, artifacts in alike.items():
        words = {word for row in texts for word in row if word}
        shown |= words
        out.line()
        _print_title(out, artifacts)
        if len(words) == 1 and is_long:
            out.line("  ", _styled(min(words)), f" in {counted(len(pairs), 'pair')}")
        else:
            _print_grid(out, grid, texts, cut_runs=is_long)
    for word, meaning in _LEGEND.items():
        if word in shown:
            out.line((f"  {word}: {meaning}", "dim"))


def _artifacts_by_grid(grid: PairGrid) -> dict[_Texts, list[str]]:
    by_pair = {pair.id: entries(pair, grid.artifacts) for pair in grid.pairs}

    def words(artifact: str) -> _Texts:
        return grid.filled(lambda pair: by_pair[pair.id][artifact].word)

    alike: dict[_Texts, list[str]] = {}
    for artifact in grid.artifacts:
        alike.setdefault(words(artifact), []).append(artifact)
    return alike


def _print_title(out: Printer, artifacts: list[str], start: str = "") -> None:
    noun = "artifact" if len(artifacts) == 1 else "artifacts"
    field(out, start + noun, artifacts, "bold")


def _print_grid(out: Printer, grid: PairGrid, texts: _Texts, cut_runs: bool) -> None:
    """Print a grid, in several parts if its producers do not fit side by side."""
    margin = len(grid.consumers.titles)
    rows = [*_head(grid), *_body(grid, texts, cut_runs)]
    columns = list(zip(*rows, strict=True))
    room = width_of(out) - sum(map(_width, columns[:margin]))
    parts: list[list[tuple[Span, ...]]] = [[]]
    for column in columns[margin:]:
        if parts[-1] and sum(map(_width, [*parts[-1], column])) > room:
            parts.append([])
        parts[-1].append(column)
    for number, part in enumerate(parts):
        if number:
            out.line()
        out.table([list(row) for row in zip(*columns[:margin], *part, strict=True)], indent=2)


def _head(grid: PairGrid) -> Iterator[list[Span]]:
    """Yield a row for each axis of the producers, then the titles of the consumers' axes."""
    padding = [""] * (len(grid.consumers.titles) - 1)
    for position, title in enumerate(grid.producers.titles):
        labels = [labels[position] for labels in grid.producers.labels]
        yield [*padding, (title, "dim"), *labels]
    titles = [(title, "dim") for title in grid.consumers.titles]
    yield [*titles, *[""] * len(grid.producers.labels)]


def _body(grid: PairGrid, texts: _Texts, cut_runs: bool) -> Iterator[list[Span]]:
    labelled = zip(grid.consumers.labels, texts, strict=True)
    for words, group in itertools.groupby(labelled, lambda row: row[1]):
        rows: list[list[Span]] = [[*labels, *map(_styled, words)] for labels, _ in group]
        if cut_runs and len(rows) >= _SHORTEST_RUN_CUT:
            padding = [""] * (len(rows[0]) - 1)
            rows[1:-1] = [[(f"({len(rows) - 2} alike)", "dim"), *padding]]
        yield from rows


def _styled(text: str) -> Span:
    style = _MISSING_STYLES.get(text) or STYLES.get(text.partition(" ")[0], "dim")
    return (text, style) if text else ""


def _width(column: Sequence[Span]) -> int:
    return _GAP + max(len(printable(text_of(span))) for span in column)
