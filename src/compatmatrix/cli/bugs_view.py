"""The lines that the subcommands of `bugs` have in common."""

from collections.abc import Sequence

from compatmatrix.jobs.bug_document import BugDocument
from compatmatrix.reports.text import Printer
from compatmatrix.words import shortened

_LISTED = 8


def print_heading(out: Printer, bug: BugDocument) -> None:
    out.line((bug.id, "bold blue"), f": {bug.title}")
    print_field(out, "link", [bug.url or "unreported"])


def print_field(out: Printer, label: str, lines: Sequence[str]) -> None:
    """Print the lines one below the other, with the label beside the first."""
    for line in shortened(lines, _LISTED):
        out.line((f"  {label:<12}", "dim"), line)
        label = ""
