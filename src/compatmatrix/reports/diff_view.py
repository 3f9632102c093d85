"""What changed between two runs, in the terminal."""

from collections import Counter

from compatmatrix.reports.layout import field, first, folded, plural
from compatmatrix.reports.text import STYLES, Printer
from compatmatrix.results.causes import signature
from compatmatrix.results.diff import CellChange, Diff, Move
from compatmatrix.results.verdicts import count_text

_HEADINGS = {"newly-red": "bold red", "newly-green": "bold green"}
_HEADINGS |= dict.fromkeys(("changed", "added", "gone"), "bold")
_LISTED = 10


def print_diff(out: Printer, diff: Diff) -> None:
    out.line((f"run {diff.old} -> {diff.new}", "bold"))
    for name, move in diff.context.items():
        if name == "commit":
            move = Move(move.old and move.old[:12], move.new and move.new[:12])
        field(out, name.replace("_", " "), [f"{move.old or 'none'} -> {move.new or 'none'}"])
    for kind, style in _HEADINGS.items():
        cells = [cell for cell in diff.cells if cell.change == kind]
        # A cell in which only packages moved appears under those.
        if cells := [c for c in cells if c.old != c.new or c.tests or not c.packages]:
            out.line("\n", (kind.replace("-", " "), style))
        alike: dict[object, list[CellChange]] = {}
        for cell in cells:
            tests = tuple((t.id, t.old, t.new, signature(t.message)) for t in cell.tests)
            why = tests or signature(cell.message)
            alike.setdefault((cell.old, cell.new, cell.partial, why), []).append(cell)
        for group in alike.values():
            _cells(out, group)
    _packages(out, diff)
    counts = Counter(cell.change.replace("-", " ") for cell in diff.cells)
    summary = count_text({**counts, "unchanged": diff.unchanged})
    out.line("\n", summary if counts else f"nothing changed in {plural(diff.unchanged, 'cell')}")


def _cells(out: Printer, group: list[CellChange]) -> None:
    """Cells to which the same thing happened."""
    cell = group[0]
    statuses = [status for status in dict.fromkeys([cell.old, cell.new]) if status]
    note = " (only some tests ran)" * cell.partial
    how = " -> ".join(statuses)
    out.line("  ", (how, STYLES[statuses[-1]]), f" in {plural(len(group), 'cell')}", (note, "dim"))
    for line in first([member.id for member in group], _LISTED):
        out.line("    ", (line, "bold"))
    if cell.message and not any(test.message for test in cell.tests):
        out.line("    ", (folded(out, cell.message[:1000], 4), "dim"))
    for test in cell.tests[:_LISTED]:
        how = f"{test.old or 'absent'} -> {test.new or 'absent'}"
        how = f"{test.new}, for another reason" if test.old == test.new else how
        out.line(f"    {test.id}  ", (how, STYLES[test.new or "skipped"]))
        if test.message:
            out.line("      ", (folded(out, test.message[:1000], 6), "dim"))
    if (more := len(cell.tests) - _LISTED) > 0:
        out.line(f"    and {more} more; --json has them all")


def _packages(out: Printer, diff: Diff) -> None:
    moves: dict[str, list[str]] = {}
    for cell in diff.cells:
        for name, move in cell.packages.items():
            text = f"{name} {move.old or 'absent'} -> {move.new or 'absent'}"
            moves.setdefault(text, []).append(cell.id)
    together: dict[tuple[str, ...], list[str]] = {}
    for text, cell_ids in sorted(moves.items()):
        together.setdefault(tuple(cell_ids), []).append(text)
    if together:
        out.line("\n", ("packages", "bold"))
    for cells, texts in sorted(together.items(), key=lambda group: -len(group[0])):
        field(out, "moved", texts, "bold")
        field(out, "in", first(list(cells), 3))
