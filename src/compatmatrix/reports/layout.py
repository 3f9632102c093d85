"""Text folded to the width of the terminal."""

import shutil
import textwrap

from compatmatrix.reports.text import Printer, is_interactive, printable

_LOG_WIDTH = 120
_LABEL_WIDTH = 12
_HANGING_INDENT = 4


def width_of(out: Printer) -> int:
    return shutil.get_terminal_size().columns if is_interactive(out.stream) else _LOG_WIDTH


def field(out: Printer, label: str, items: list[str], style: str = "") -> None:
    """Print a label and a list, which is folded between its items and never inside one."""
    width = width_of(out)
    margin = max(_LABEL_WIDTH, len(label) + 3)
    head = f"  {label}".ljust(margin)
    longest = max(map(len, items), default=0)
    fits_beside_label = margin + longest < width
    fits_below_label = _HANGING_INDENT + longest < width
    if fits_below_label and not fits_beside_label:
        margin = _HANGING_INDENT
        head = f"  {label}\n" + " " * margin
    lines: list[str] = []
    for item in map(printable, items):
        if lines and margin + len(f"{lines[-1]}, {item},") <= width:
            lines[-1] += f", {item}"
        else:
            lines.append(item)
    line_break = ",\n" + " " * margin
    out.line((head, "dim"), (line_break.join(lines), style))


def field_lines(out: Printer, label: str, lines: list[str]) -> None:
    """Print a label and some texts, each on a line of its own. With no text, print nothing."""
    head = f"  {label}".ljust(_LABEL_WIDTH)
    for line in lines:
        out.line((head, "dim"), folded(out, line, _LABEL_WIDTH))
        head = " " * _LABEL_WIDTH


def folded(out: Printer, text: str, indent: int = 0) -> str:
    """Fold text for a terminal. In a log, a message stays on one line, where a search finds it."""
    if not is_interactive(out.stream):
        return text
    wrapper = textwrap.TextWrapper(
        width_of(out) - indent, break_long_words=False, break_on_hyphens=False
    )
    lines = []
    for line in printable(text).split("\n"):
        lines += wrapper.wrap(line)
    line_break = "\n" + " " * indent
    return line_break.join(lines)
