"""What changed between two runs, in the terminal."""

import math
import statistics
from collections import Counter

from compatmatrix.history.diff import CellChange, Diff, MeasurementChange
from compatmatrix.reports.layout import field, folded
from compatmatrix.reports.measurements import number
from compatmatrix.reports.text import STYLES, Printer, Span
from compatmatrix.results.causes import signature
from compatmatrix.words import count_text, counted, shortened

_HEADING_STYLES = {
    "newly-red": "bold red",
    "newly-green": "bold green",
    "changed": "bold",
    "added": "bold",
    "gone": "bold",
}
_LISTED = 10
_LARGEST_LISTED = 3
"""For each name, where more measurements moved than are listed in full."""


def print_diff(out: Printer, diff: Diff) -> None:
    out.line((f"run {diff.old} -> {diff.new}", "bold"))
    for name, move in diff.context.items():
        old = move.old or "none"
        new = move.new or "none"
        text = f"{old[:12]} -> {new[:12]}" if name == "commit" else f"{old} -> {new}"
        field(out, name.replace("_", " "), [text])
    for change, style in _HEADING_STYLES.items():
        cells = [cell for cell in diff.cells if cell.change == change and _has_own_entry(cell)]
        if cells:
            out.line("\n", (change.replace("-", " "), style))
        for group in _group_alike(cells):
            _print_group(out, group)
    _print_packages(out, diff)
    _print_measurements(out, diff.measurements)
    out.line("\n", _summary(diff))


def _has_own_entry(cell: CellChange) -> bool:
    """Return False for a cell in which only packages moved. It is listed under those."""
    return cell.old != cell.new or bool(cell.tests) or not cell.packages


def _group_alike(cells: list[CellChange]) -> list[list[CellChange]]:
    """Group the cells to which the same thing happened."""
    groups: dict[object, list[CellChange]] = {}
    for cell in cells:
        tests = tuple((test.id, test.old, test.new, signature(test.message)) for test in cell.tests)
        reason = tests or signature(cell.message)
        groups.setdefault((cell.old, cell.new, cell.partial, reason), []).append(cell)
    return list(groups.values())


def _print_group(out: Printer, group: list[CellChange]) -> None:
    example = group[0]
    statuses = [status for status in dict.fromkeys([example.old, example.new]) if status]
    out.line(
        "  ",
        (" -> ".join(statuses), STYLES[statuses[-1]]),
        f" in {counted(len(group), 'cell')}",
        (" (only some tests ran)" if example.partial else "", "dim"),
    )
    for line in shortened([cell.id for cell in group], _LISTED):
        out.line("    ", (line, "bold"))
    if example.message and not any(test.message for test in example.tests):
        _print_message(out, example.message, indent=4)
    for test in example.tests[:_LISTED]:
        if test.old == test.new:
            change = f"{test.new}, for another reason"
        else:
            change = f"{test.old or 'absent'} -> {test.new or 'absent'}"
        out.line(f"    {test.id}  ", (change, STYLES[test.new or "skipped"]))
        if test.message:
            _print_message(out, test.message, indent=6)
    if len(example.tests) > _LISTED:
        out.line(f"    and {len(example.tests) - _LISTED} more; --json has them all")


def _print_message(out: Printer, message: str, indent: int) -> None:
    out.line(" " * indent, (folded(out, message[:1000], indent), "dim"))


def _print_packages(out: Printer, diff: Diff) -> None:
    """Print the packages that moved. Those that moved in the same cells share an entry."""
    cells_by_move: dict[str, list[str]] = {}
    for cell in diff.cells:
        for name, move in cell.packages.items():
            text = f"{name} {move.old or 'absent'} -> {move.new or 'absent'}"
            cells_by_move.setdefault(text, []).append(cell.id)
    moves_by_cells: dict[tuple[str, ...], list[str]] = {}
    for text, cell_ids in sorted(cells_by_move.items()):
        moves_by_cells.setdefault(tuple(cell_ids), []).append(text)
    if moves_by_cells:
        out.line("\n", ("packages", "bold"))
    for cells in sorted(moves_by_cells, key=len, reverse=True):
        field(out, "moved", moves_by_cells[cells], "bold")
        field(out, "in", shortened(cells, 3))


def _print_measurements(out: Printer, changes: list[MeasurementChange]) -> None:
    """Print the largest moves of each measurement, and sum up the rest."""
    if not changes:
        return
    by_name: dict[str, list[MeasurementChange]] = {}
    for change in sorted(changes, key=_size, reverse=True):
        by_name.setdefault(change.name, []).append(change)
    limit = _LISTED if len(changes) <= _LISTED else _LARGEST_LISTED
    out.line("\n", ("measurements", "bold"))
    for name, group in list(by_name.items())[:_LISTED]:
        out.line("  ", (name, "bold"), f" moved in {counted(len(group), 'test')}", _median(group))
        out.table([_measurement_row(change) for change in group[:limit]], indent=4)
        if len(group) > limit:
            out.line((f"    and {len(group) - limit:,} more; --json has them all", "dim"))
    if len(by_name) > _LISTED:
        out.line(f"  and {counted(len(by_name) - _LISTED, 'more name')}; --json has them all")


def _share(change: MeasurementChange) -> float | None:
    """Return a move as a share of the old value, or None where there is no such share."""
    if not change.old or change.new is None:
        return None
    return (change.new - change.old) / abs(change.old)


def _size(change: MeasurementChange) -> float:
    """Return a key by which halving is as large as doubling, and leaving zero is the largest."""
    if change.old is None or change.new is None:
        return 0
    smaller = min(abs(change.old), abs(change.new))
    return abs(change.new - change.old) / smaller if smaller else math.inf


def _median(changes: list[MeasurementChange]) -> str:
    shares = [share for share in map(_share, changes) if share is not None]
    return f", by a median of {statistics.median(shares):+.1%}" if len(shares) > 2 else ""


def _measurement_row(change: MeasurementChange) -> list[Span]:
    old, new = ("absent" if value is None else number(value) for value in (change.old, change.new))
    move = f"{change.old} -> {change.new}" if old == new else f"{old} -> {new}"
    share = _share(change)
    return [move, "" if share is None else f"{share:+.1%}", change.cell, (change.test, "dim")]


def _summary(diff: Diff) -> str:
    if not diff.measurements:
        return _cell_summary(diff)
    moved = f"{counted(len(diff.measurements), 'measurement')} moved"
    if diff.cells:
        return f"{_cell_summary(diff)}; {moved}"
    return f"{moved}, and nothing else changed in {counted(diff.unchanged, 'cell')}"


def _cell_summary(diff: Diff) -> str:
    if not diff.cells:
        return f"nothing changed in {counted(diff.unchanged, 'cell')}"
    counts = Counter(cell.change.replace("-", " ") for cell in diff.cells)
    return count_text({**counts, "unchanged": diff.unchanged})
