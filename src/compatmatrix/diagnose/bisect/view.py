"""A search in the terminal: a line a probe, and the ending."""

from typing import TYPE_CHECKING, Self

from msgspec import UNSET

from compatmatrix.diagnose.bisect.answer import Answer, Culprit, Probe
from compatmatrix.diagnose.bisect.drift import ABSENT
from compatmatrix.reports.text import Printer, Span, is_interactive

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
        more = f" and {len(pins) - _SHOWN} more" * (len(pins) > _SHOWN)
        took = "remembered" if probe.cached else f"{probe.duration:.1f} s" * bool(probe.duration)
        self._out.line(
            label,
            (f"{probe.verdict:<15}", _STYLES[probe.verdict]),
            " " + (", ".join(pins[:_SHOWN]) + more or "the cell's lock"),
            (f"  ({took})" * bool(took), "dim"),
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
        tests = ", ".join(answer.tests[:_SHOWN]) + ", ..." * (len(answer.tests) > _SHOWN)
        cut_off = {None: "none", "release": "a week after each release"}
        rows: list[list[Span]] = [
            ["tests", tests],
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
    package, fixed = culprit.package, culprit.first_good is not UNSET
    sides = [("last good", culprit.last_good), ("first bad", culprit.first_bad)]
    if fixed:
        sides = [("last bad", culprit.last_bad), ("first good", culprit.first_good)]
    (_, before), (_, after) = sides
    verb = "fixed it" if fixed else "broke it"
    title = f"{package} {verb} after {before}, by {after}" if culprit.undecided else ""
    if after == ABSENT:
        title = f"the lack of {package} broke it"
    partners = f", together with {', '.join(culprit.together_with)}" * bool(culprit.together_with)
    out.line(((title or f"{package} {after} {verb}") + partners, "bold"))
    rows: list[list[Span]] = []
    for label, version in sides:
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
        pairs = {name: pair[:: -1 if fixed else 1] for name, pair in culprit.moved.items()}
        moves = (f"{n} {a or 'absent'} -> {b or 'absent'}" for n, (a, b) in pairs.items())
        rows.append(["moved with it", f"{', '.join(moves)} (so the cause may lie there)"])
    rows.append(["error", (culprit.error, "red")])
    rows += [["known bug", culprit.known_bug]] if culprit.known_bug else []
    out.table(rows, 2)
