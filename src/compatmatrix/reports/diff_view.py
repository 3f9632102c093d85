"""What changed between two runs, in the terminal."""

from collections import Counter

from compatmatrix.history.diff import CellChange, Diff
from compatmatrix.reports.layout import field, folded
from compatmatrix.reports.text import STYLES, Printer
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


def _summary(diff: Diff) -> str:
    if not diff.cells:
        return f"nothing changed in {counted(diff.unchanged, 'cell')}"
    counts = Counter(cell.change.replace("-", " ") for cell in diff.cells)
    return count_text({**counts, "unchanged": diff.unchanged})
