"""Text folded to the width of the terminal."""

import shutil
import textwrap

from compatmatrix.reports.text import Printer, is_interactive, printable

_LOG_WIDTH = 120


def width_of(out: Printer) -> int:
    return shutil.get_terminal_size().columns if is_interactive(out.stream) else _LOG_WIDTH


def plural(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"


def field(out: Printer, label: str, items: list[str], style: str = "") -> None:
    """A label and a list, folded between its items and never inside one."""
    margin, width = max(12, len(label) + 3), width_of(out)
    head = f"  {label}".ljust(margin)
    if width - margin <= max(map(len, items), default=0) < width - 4:
        head, margin = f"  {label}\n    ", 4
    lines: list[str] = []
    for item in map(printable, items):
        if lines and margin + len(lines[-1]) + len(item) + 3 <= width:
            lines[-1] += f", {item}"
        else:
            lines[-1:] = [*(f"{line}," for line in lines[-1:]), item]
    out.line((head, "dim"), (f"\n{' ' * margin}".join(lines), style))


def folded(out: Printer, text: str, indent: int = 0) -> str:
    """Only for a terminal: in a log, a message stays on one line, where a search finds it."""
    if not is_interactive(out.stream):
        return text
    wrapper = textwrap.TextWrapper(
        width_of(out) - indent, break_long_words=False, break_on_hyphens=False
    )
    lines = [part for line in printable(text).split("\n") for part in wrapper.wrap(line)]
    return f"\n{' ' * indent}".join(lines)


def first(items: list[str], most: int) -> list[str]:
    return items if len(items) <= most + 1 else [*items[:most], f"and {len(items) - most} more"]
