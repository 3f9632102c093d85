"""The dependents in the terminal."""

from collections import Counter

from compatmatrix.diagnose.bisect.view import SearchProgress
from compatmatrix.downstream.answer import Dependent, Downstream
from compatmatrix.reports.text import Printer, clipped
from compatmatrix.words import abbreviate, count_text, counted, shortened

_STYLES = {"passed": "green", "broken": "bold red", "not-tested": "bold yellow"}
_SHOWN = 3
_LONGEST_ERROR = 300


class DependentProgress(SearchProgress):
    def progress(self, name: str, doing: str, /) -> None:
        self.doing(doing)


def print_downstream(out: Printer, answer: Downstream) -> None:
    for dependent in answer.downstream:
        out.line()
        _print_dependent(out, dependent)
    out.line()
    out.line((count_text(Counter(dependent.status for dependent in answer.downstream)), "bold"))


def _print_dependent(out: Printer, dependent: Dependent) -> None:
    title = f"{dependent.name} {dependent.version}".strip()
    python = f" (Python {dependent.python})" if dependent.python else ""
    status = (dependent.status, _STYLES[dependent.status])
    out.line((title, "bold"), "  ", status, (python, "dim"))
    out.block(dependent.message, 2)
    for breakage in dependent.errors[:_SHOWN]:
        out.block(clipped(breakage.error, _LONGEST_ERROR), 2, "red")
        out.block("\n".join(shortened(breakage.tests, _SHOWN)), 4)
    if others := dependent.errors[_SHOWN:]:
        out.line(f"  and {counted(len(others), 'other error')}; --json has them all")
    for remark in _remarks(dependent):
        out.block(remark, 2, "yellow")
    if dependent.status != "passed":
        for note in dependent.notes:
            out.block(note, 2, "dim")
        if dependent.logs:
            out.line((f"  log: {_telling_log(dependent)}", "dim"))


def _remarks(dependent: Dependent) -> list[str]:
    remarks = list(dependent.forced)
    if dependent.moved:
        moves = [
            f"{name} {move.release or 'absent'} -> {move.tree or 'absent'}"
            for name, move in dependent.moved.items()
        ]
        remarks.append(f"the tree's requirements also moved {', '.join(moves)}")
    if dependent.flaky:
        remarks.append(f"flaky: {abbreviate(dependent.flaky, _SHOWN)}")
    if dependent.no_longer_run:
        tests = abbreviate(dependent.no_longer_run, _SHOWN)
        remarks.append(f"skipped or gone with the tree: {tests}")
    return remarks


def _telling_log(dependent: Dependent) -> str:
    """Return the log of the first run with the tree if that broke it, or else the last log."""
    with_tree = [log for log in dependent.logs if log.endswith("-tree.log")]
    return with_tree[0] if dependent.status == "broken" and with_tree else dependent.logs[-1]
