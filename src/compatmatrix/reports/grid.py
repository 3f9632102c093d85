"""The cells of a run as a grid in the terminal."""

import itertools
from collections.abc import Iterator, Sequence

from compatmatrix.reports.layout import folded, width_of
from compatmatrix.reports.progress import notes, status_word
from compatmatrix.reports.text import Printer, Span
from compatmatrix.results.record import CellResult

_MOST_COLUMNS = 6


def print_grids(out: Printer, cells: Sequence[CellResult]) -> None:
    for matrix, group in itertools.groupby(cells, lambda cell: cell.matrix):
        members = list(group)
        names = list(dict.fromkeys(name for cell in members for name in cell.axes))
        values = {n: list(dict.fromkeys(c.axes.get(n, "-") for c in members)) for n in names}
        same = ", ".join(f"{name} {vs[0]}" for name, vs in values.items() if len(vs) == 1)
        out.line()
        same = folded(out, same, len(matrix) + 2)
        out.line((matrix, "bold"), (f"  {same}" if same else "", "dim"))
        varying = {name: vs for name, vs in values.items() if len(vs) > 1}
        fitting = (rows for rows in _layouts(members, varying) if _width(rows) <= width_of(out))
        by_id: list[list[Span]] = [[_entry(cell), cell.id] for cell in members]
        out.table(next(fitting, by_id), indent=2)


def _layouts(
    cells: Sequence[CellResult], varying: dict[str, list[str]]
) -> Iterator[list[list[Span]]]:
    """The best first: an axis across, where that leaves no holes; then a row for each cell."""
    for across in [*reversed(varying), None]:
        down = [name for name in varying if name != across]
        columns = varying[across] if across else ["-"]
        places = {
            (tuple(c.axes.get(name, "-") for name in down), c.axes.get(across or "", "-")): c
            for c in cells
        }
        keys = dict.fromkeys(key for key, _ in places)
        if len(keys) * len(columns) == len(places) == len(cells) and len(columns) <= _MOST_COLUMNS:
            titles = [*down, *(f"{across} {value}" if across else "" for value in columns)]
            rows: list[list[Span]] = [[(title, "dim") for title in titles]] if varying else []
            yield rows + [[*key, *(_entry(places[key, v]) for v in columns)] for key in keys]


def _width(rows: list[list[Span]]) -> int:
    texts = [[span if isinstance(span, str) else span[0] for span in row] for row in rows]
    return sum(max(map(len, column)) + 2 for column in zip(*texts, strict=True))


def _entry(cell: CellResult) -> Span:
    word, style = status_word(cell)
    extra = [note.split()[0] for note in notes(cell)]
    return f"{word} ({', '.join(extra)})" if extra else word, style
