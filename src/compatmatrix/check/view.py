"""A check in the terminal: where the model works, why not elsewhere, and what to do."""

import itertools
from collections.abc import Sequence
from pathlib import Path

from packaging.version import Version

from compatmatrix.check.answer import Checked, Release, Remedy, Verdict
from compatmatrix.files import relative_path
from compatmatrix.reports.layout import field, folded
from compatmatrix.reports.text import Printer, clipped, command
from compatmatrix.results.causes import signature
from compatmatrix.results.record import Blame
from compatmatrix.words import counted

_HEADINGS: dict[Verdict, tuple[str, str]] = {
    "works": ("Works on", "bold green"),
    "refused": ("Does not load in", "bold red"),
    "failed": ("Fails while running in", "bold red"),
    "crashed": ("Crashes in", "bold red"),
    "hung": ("Does not finish in", "bold red"),
    "wrong": ("Gives wrong numbers in", "bold red"),
    "not-converted": ("Cannot be converted for", "bold red"),
    "not-tested": ("Was not tested on", "bold yellow"),
}
_REMEDIES = {
    "release": "use {}",
    "optimisations-off": "turn optimisations off: {}",
    "ir-version": "lower the IR version: {}",
    "opset": "lower the opset: {}",
}
_MARGIN = 14
_LONGEST_REASON = 300


def print_check(out: Printer, checked: Checked) -> None:
    against = f", against {checked.reference}" if checked.reference else ""
    out.line((checked.model, "bold"), against)
    out.line()
    working = [release for release in checked.releases if release.verdict == "works"]
    for runtime, releases in itertools.groupby(working, lambda release: release.runtime):
        _print_working(out, runtime, list(releases))
    if not working:
        out.line(("Works on none of the releases that were checked", "bold red"))
    for group in _alike([release for release in checked.releases if release.verdict != "works"]):
        _print_failing(out, checked, group)
    _print_latency(out, working)
    _print_ending(out, checked, len(working))


def ranges(versions: Sequence[str]) -> str:
    """Return "1.15.1 to 1.19.2, 1.32.0". A range has no minor release that is not listed."""
    runs: list[list[str]] = []
    for version in versions:
        if runs and _follows(Version(version), Version(runs[-1][-1])):
            runs[-1].append(version)
        else:
            runs.append([version])
    return ", ".join(f"{run[0]} to {run[-1]}" if len(run) > 2 else ", ".join(run) for run in runs)


def _follows(version: Version, previous: Version) -> bool:
    return (version.major, version.minor) == (previous.major, previous.minor + 1)


def _print_heading(out: Printer, releases: Sequence[Release]) -> None:
    versions = ranges([release.version for release in releases])
    out.line(_HEADINGS[releases[0].verdict], f" {releases[0].runtime} {versions}")


def _print_working(out: Printer, runtime: str, releases: list[Release]) -> None:
    _print_heading(out, releases)
    if rounded := [release for release in releases if release.rounding_error is not None]:
        largest = max(release.rounding_error or 0 for release in rounded)
        versions = ranges([release.version for release in rounded])
        text = (
            f"the model is quantised, and {versions} differs only by rounding: up to {largest:.2g}"
        )
        _print_row(out, "note", text)


def _alike(releases: Sequence[Release]) -> list[list[Release]]:
    """Group the releases of a runtime that fail for one reason, and have the same remedies."""
    groups: dict[object, list[Release]] = {}
    for release in releases:
        cause = release.blame or release.bug or signature(release.reason)
        remedies = frozenset(release.remedies)
        groups.setdefault((release.runtime, release.verdict, cause, remedies), []).append(release)
    return list(groups.values())


def _print_failing(out: Printer, checked: Checked, group: Sequence[Release]) -> None:
    newest = group[-1]
    out.line()
    _print_heading(out, group)
    _print_row(out, "why", clipped(newest.reason, _LONGEST_REASON))
    if newest.blame:
        _print_row(out, "operator", _culprit(newest.blame))
    if newest.bug:
        bug = checked.bugs[newest.bug]
        _print_row(out, "known bug", f"{newest.bug}: {bug.title} {bug.url or ''}".strip())
    for remedy in newest.remedies:
        _print_row(out, "remedy", f"{_worded(remedy)} (verified)")
    if newest.blame:
        folder = relative_path(Path(newest.blame.reproducer).parent)
        _print_row(out, "reproducer", f"{folder} ({_contents(newest.blame)})")


def _worded(remedy: Remedy) -> str:
    return _REMEDIES[remedy.kind].format(remedy.text)


def _culprit(blame: Blame) -> str:
    text = blame.operator
    if 1 < len(blame.operators) <= 4:
        text += f" after {', '.join(blame.operators[:-1])}"
    text += f", node {blame.node!r}"
    if blame.layer:
        text += f", of the layer {blame.layer!r}"
    if not blame.is_smallest:
        text += "; time ran out, so the fault may be in an earlier node"
    return text


def _contents(blame: Blame) -> str:
    held = []
    if blame.holds_weights:
        held.append("weights")
    if blame.holds_data:
        held.append("data")
    privacy = f"holds your {' and '.join(held)}" if held else "none of your weights or data"
    return f"{counted(len(blame.operators), 'node')}; {privacy}"


def _print_row(out: Printer, label: str, text: str) -> None:
    out.line((f"  {label}".ljust(_MARGIN), "dim"), folded(out, text, _MARGIN))


def _print_latency(out: Printer, working: Sequence[Release]) -> None:
    if working:
        out.line()
        out.line(("Milliseconds a run", "bold"), (", in one thread", "dim"))
    for runtime, releases in itertools.groupby(working, lambda release: release.runtime):
        field(out, runtime, [_timing(release) for release in releases])


def _timing(release: Release) -> str:
    milliseconds = release.latency_ms or 0
    figure = f"{milliseconds:,.0f}" if milliseconds >= 10 else f"{milliseconds:.2g}"
    slower = f" (slower than {release.slower_than})" if release.slower_than else ""
    return f"{release.version}: {figure}{slower}"


def _print_ending(out: Printer, checked: Checked, working: int) -> None:
    out.line()
    for note in checked.notes:
        out.line(("note: ", "yellow"), folded(out, note, len("note: ")))
    for warning in checked.warnings:
        out.warning(warning)
    for path in checked.converted.values():
        out.line(("converted to ", "dim"), path)
    cached = sum(cell.cached for cell in checked.cells if cell.producer)
    from_cache = f" ({cached} cached)" if cached else ""
    total = counted(len(checked.releases), "release")
    out.line(f"It works on {working} of {total}{from_cache}; checked in {checked.duration:.1f} s")
    if failing := [release for release in checked.releases if release.verdict != "works"]:
        out.line(("details: ", "dim"), command(checked.config, "show", failing[-1].cell))
