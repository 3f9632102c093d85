"""A search in the terminal: a line a probe, and the ending."""

from typing import TYPE_CHECKING, Self

from msgspec import UNSET

from compatmatrix.diagnose.bisect.answer import Answer, Culprit, Probe
from compatmatrix.diagnose.bisect.drift import ABSENT
from compatmatrix.reports.text import Printer, Span, is_interactive
from compatmatrix.words import abbreviate

if TYPE_CHECKING:
    from rich.live import Live

_STYLES = {"good": "green", "bad": "bold red", "different-error": "yellow", "untestable": "yellow"}
_SHOWN = 4


class SearchProgress:
    def __init__(self, out: Printer) -> None:
        self._out = out
        self._live: Live | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._clear()

    def doing(self, text: str) -> None:
        if not is_interactive(self._out.stream):
            return
        from rich.console import Console
        from rich.live import Live
        from rich.spinner import Spinner

        if self._live is None:
            self._spinner = Spinner("dots")
            console = Console(file=self._out.stream)
            self._live = Live(self._spinner, console=console, transient=True)
            self._live.start()
        self._spinner.update(text=text)

    def note(self, text: str) -> None:
        self._clear()
        self._out.line(text)

    def probed(self, number: int, probe: Probe) -> None:
        self._print(f"{number:>4}  ", probe)

    def repeated(self, probe: Probe) -> None:
        self._print("again ", probe)

    def _print(self, label: str, probe: Probe) -> None:
        self._clear()
        pins = [f"{name} {version or 'absent'}" for name, version in probe.changes.items()]
        took = ""
        if probe.cached:
            took = "  (remembered)"
        elif probe.duration:
            took = f"  ({probe.duration:.1f} s)"
        self._out.line(
            label,
            (f"{probe.verdict:<15}", _STYLES[probe.verdict]),
            " " + (abbreviate(pins, _SHOWN) or "the cell's lock"),
            (took, "dim"),
        )
        if probe.verdict in ("different-error", "untestable"):
            self._out.block(probe.message[:300], 8, "dim")

    def _clear(self) -> None:
        if self._live:
            self._live.stop()
            self._live = None


def print_answer(out: Printer, answer: Answer) -> None:
    for culprit in answer.culprits:
        out.line()
        _print_culprit(out, culprit)
    if answer.culprits:
        cut_off = {None: "none", "release": "a week after each release"}
        rows: list[list[Span]] = [
            ["tests", abbreviate(answer.tests, _SHOWN)],
            ["cut-off", cut_off.get(answer.as_of, answer.as_of or "")],
            ["probes", f"{len(answer.probes)}, and {len(answer.confirmations)} to confirm"],
        ]
        out.line()
        out.table(rows)
    if answer.workaround or answer.uninstall:
        out.line()
        out.line(("Workaround", "bold"), ", verified by a run of those tests:")
        steps = [*answer.workaround, *(f"uninstall {name}" for name in answer.uninstall)]
        out.block("\n".join(steps), 2, "green")
    if answer.draft:
        out.line()
        out.line(("Draft known bug", "bold"), "; check `when`, and give `url` if it is reported:")
        out.line()
        out.line(answer.draft.rstrip())
    if answer.message:
        lacking = "no full answer" if answer.culprits else "no answer"
        label = {"found": "note", "cancelled": "stopped"}.get(answer.status, lacking)
        out.line()
        out.line((f"{label}: ", "bold yellow"), answer.message)


def _print_culprit(out: Printer, culprit: Culprit) -> None:
    is_fix = culprit.first_good is not UNSET
    if is_fix:
        sides = {"last bad": culprit.last_bad, "first good": culprit.first_good}
    else:
        sides = {"last good": culprit.last_good, "first bad": culprit.first_bad}
    before, after = sides.values()
    verb = "fixed it" if is_fix else "broke it"
    if after == ABSENT:
        title = f"the lack of {culprit.package} broke it"
    elif culprit.undecided:
        title = f"{culprit.package} {verb} after {before}, by {after}"
    else:
        title = f"{culprit.package} {after} {verb}"
    if culprit.together_with:
        title += f", together with {', '.join(culprit.together_with)}"
    out.line((title, "bold"))

    rows: list[list[Span]] = []
    for label, version in sides.items():
        date = culprit.dates[str(version)]
        facts = [str(version)]
        if date:
            facts.append(f"released {date}")
        if version in culprit.yanked:
            facts.append("since yanked")
        rows.append([label, ", ".join(facts)])
    for label, reasons in (("passed over", culprit.passed_over), ("undecided", culprit.undecided)):
        for reason in dict.fromkeys(reasons.values()):
            versions = [version for version in reasons if reasons[version] == reason]
            shown = [versions[0], "...", versions[-1]] if len(versions) > _SHOWN else versions
            rows.append([label, f"{', '.join(shown)}: {reason}"])
    if culprit.moved:
        moves = []
        for name, (good, bad) in culprit.moved.items():
            versions = [good or "absent", bad or "absent"]
            if is_fix:
                versions.reverse()
            moves.append(f"{name} {' -> '.join(versions)}")
        rows.append(["moved with it", f"{', '.join(moves)} (so the cause may lie there)"])
    rows.append(["error", (culprit.error, "red")])
    if culprit.known_bug:
        rows.append(["known bug", culprit.known_bug])
    out.table(rows, 2)
