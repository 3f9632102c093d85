"""The cells of a run as a grid in the terminal."""

from collections.abc import Callable, Sequence

from compatmatrix.reports.layout import folded, width_of
from compatmatrix.reports.pair_grids import are_pairs, by_matrix
from compatmatrix.reports.pair_view import print_pairs
from compatmatrix.reports.progress import status_with_notes
from compatmatrix.reports.text import Printer, Span, text_of
from compatmatrix.results.record import CellResult

_MAX_COLUMNS = 6
_NO_LABEL = "-"

_Rows = list[list[Span]]
_Entry = Callable[[CellResult], Span]


def print_grids(
    out: Printer, cells: Sequence[CellResult], entry: _Entry = status_with_notes
) -> None:
    """Print a grid for each matrix. Axes that have one label go in its heading."""
    for matrix, members in by_matrix(cells).items():
        if are_pairs(members):
            print_pairs(out, matrix, members)
            continue
        axes = _labels_by_axis(members)
        fixed = [f"{name} {labels[0]}" for name, labels in axes.items() if len(labels) == 1]
        varying = {name: labels for name, labels in axes.items() if len(labels) > 1}
        subtitle = folded(out, ", ".join(fixed), len(matrix) + 2)
        out.line()
        out.line((matrix, "bold"), (f"  {subtitle}" if subtitle else "", "dim"))
        out.table(_best_layout(members, varying, width_of(out), entry), indent=2)


def _labels_by_axis(cells: Sequence[CellResult]) -> dict[str, list[str]]:
    labels = {}
    for name in dict.fromkeys(name for cell in cells for name in cell.axes):
        labels[name] = list(dict.fromkeys(_label(cell, name) for cell in cells))
    return labels


def _label(cell: CellResult, axis: str) -> str:
    return cell.axes.get(axis, _NO_LABEL)


def _best_layout(
    cells: Sequence[CellResult], varying: dict[str, list[str]], width: int, entry: _Entry
) -> _Rows:
    """Return the first layout that fits: an axis across, a row for each cell, or a list of ids."""
    for across in [*reversed(varying), None]:
        rows = _layout(cells, varying, across, entry)
        if rows and _width(rows) <= width:
            return rows
    return [[entry(cell), cell.id] for cell in cells]


def _layout(
    cells: Sequence[CellResult], varying: dict[str, list[str]], across: str | None, entry: _Entry
) -> _Rows | None:
    """Return the grid with this axis across, or None unless each place holds exactly one cell."""
    down = [name for name in varying if name != across]
    columns = varying[across] if across else [_NO_LABEL]
    if len(columns) > _MAX_COLUMNS:
        return None
    grid: dict[tuple[str, ...], dict[str, CellResult]] = {}
    for cell in cells:
        row_labels = tuple(_label(cell, name) for name in down)
        column = _label(cell, across) if across else _NO_LABEL
        row = grid.setdefault(row_labels, {})
        if column in row:
            return None
        row[column] = cell
    has_holes = len(cells) < len(grid) * len(columns)
    if has_holes:
        return None
    rows: _Rows = []
    if varying:
        column_titles = [f"{across} {column}" for column in columns] if across else [""]
        rows.append([(title, "dim") for title in [*down, *column_titles]])
    for row_labels, row in grid.items():
        entries = [entry(row[column]) for column in columns]
        rows.append([*row_labels, *entries])
    return rows


def _width(rows: _Rows) -> int:
    width = 0
    for column in zip(*rows, strict=True):
        width += 2 + max(len(text_of(span)) for span in column)
    return width
