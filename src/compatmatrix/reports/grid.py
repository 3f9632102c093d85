"""The cells of a run as a grid in the terminal."""

import itertools
import shutil
from collections.abc import Sequence

from compatmatrix.reports.progress import notes, status_word
from compatmatrix.reports.text import Printer, Span
from compatmatrix.results.record import CellResult

_MOST_COLUMNS = 6


def print_grids(out: Printer, cells: Sequence[CellResult]) -> None:
    for matrix, group in itertools.groupby(cells, lambda cell: cell.matrix):
        members = list(group)
        names = list(dict.fromkeys(name for cell in members for name in cell.axes))
        values = {n: list(dict.fromkeys(c.axes.get(n, "-") for c in members)) for n in names}
        same = "  ".join(f"{name} {vs[0]}" for name, vs in values.items() if len(vs) == 1)
        out.line()
        out.line((matrix, "bold"), (f"  {same}" if same else "", "dim"))
        out.table(_rows(members, {n: vs for n, vs in values.items() if len(vs) > 1}), indent=2)


def _rows(cells: Sequence[CellResult], varying: dict[str, list[str]]) -> list[list[Span]]:
    """One axis goes across if that leaves no holes. Where the axes are too many, ids stand in."""

    def row_key(cell: CellResult, across: str | None) -> tuple[str, ...]:
        return tuple(cell.axes.get(name, "-") for name in varying if name != across)

    def fills(name: str) -> bool:
        filled = len({row_key(cell, name) for cell in cells}) * len(varying[name]) == len(cells)
        return filled and len(varying[name]) <= _MOST_COLUMNS

    across = next((name for name in reversed(varying) if fills(name)), None)
    down = [name for name in varying if name != across]
    columns = varying[across] if across else ["-"]
    places = {(row_key(c, across), c.axes.get(across or "", "-")): c for c in cells}
    width = sum(max(map(len, [name, *varying[name]])) + 2 for name in down) + 12 * len(columns)
    if len(places) < len(cells) or width > max(shutil.get_terminal_size().columns, 120):
        return [[cell.id, _entry(cell)] for cell in cells]
    titles = [*down, *(f"{across} {value}" if across else "" for value in columns)]
    rows: list[list[Span]] = [[(title, "dim") for title in titles]] if varying else []
    for key in dict.fromkeys(key for key, _ in places):
        rows.append([*key, *(_entry(places.get((key, value))) for value in columns)])
    return rows


def _entry(cell: CellResult | None) -> Span:
    if cell is None:
        return "-"
    word, style = status_word(cell)
    extra = [note.split()[0] for note in notes(cell)]
    return f"{word} ({', '.join(extra)})" if extra else word, style
