"""What every written report says of a run, so that no two formats disagree."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable
from urllib.parse import quote

from compatmatrix.config.models import Bug
from compatmatrix.reports.text import command, counted
from compatmatrix.results.facts import facts_of
from compatmatrix.results.record import CellResult, Run, RunStatus, TestResult
from compatmatrix.results.triage import Finding
from compatmatrix.results.verdicts import count_text

VERDICTS: dict[RunStatus, str] = {
    "passed": "Passed",
    "failed": "Failed",
    "error": "No verdict",
    "cancelled": "Cancelled",
    "running": "Unfinished",
}
INCOMPLETE: dict[RunStatus, str] = {
    "error": "This run has no full verdict.",
    "cancelled": "This run was interrupted, so its results are incomplete.",
    "running": "This run is still going or was killed, so its results are incomplete.",
}


def tally(run: Run) -> str:
    counts = count_text(Counter(cell.status for cell in run.cells))
    flagged = count_text(Counter(flag for cell in run.cells for flag in flags(cell)))
    cells = counted(len(run.cells), "cell")
    return cells + f": {counts}" * bool(counts) + f" ({flagged})" * bool(flagged)


def caveats(run: Run) -> list[str]:
    """Why the cells may be less than the whole answer."""
    found = [INCOMPLETE[run.status]] if run.status in INCOMPLETE else []
    if run.shard:
        found.append(f"This is only shard {run.shard.index} of {run.shard.count}.")
    if run.pytest_args:
        found.append(f"pytest was given: {shlex.join(run.pytest_args)}")
    return [*found, *run.warnings]


def flags(cell: CellResult) -> dict[str, str]:
    """What must be said beside a status: each in a word, and in full."""
    flaky = sum(test.outcome == "flaky" for test in cell.tests)
    found = {
        "allowed": "allowed to fail" if cell.allowed and cell.is_red else "",
        "forced": f"forced {', '.join(cell.forced)}" if cell.forced else "",
        "flaky": counted(flaky, "flaky test") if flaky else "",
        "stale": f"stale known bug {', '.join(cell.stale)}" if cell.stale else "",
        "partial": "only some of its tests were selected" if cell.partial else "",
        "cached": "cached from an earlier run" if cell.cached else "",
    }
    return {word: text for word, text in found.items() if text}


def leads(finding: Finding) -> list[str]:
    """What points at the culprit of a cause."""
    found = [f"Only with {' and '.join(finding.common)}"] if finding.common else []
    if finding.new is not None:
        found.append(f"{'New since' if finding.new else 'Also in'} run {finding.compared_with}")
    if finding.last_passed:
        more = f" and {len(finding.changes) - 12} more" * (len(finding.changes) > 12)
        moved = ", ".join(finding.changes[:12]) + more or "no package"
        found.append(f"Changed since {finding.cell} last passed: {moved}")
    return found


def repro_command(run: Run, cell_id: str, bundle: str | None) -> str:
    """A run's id means something only where it was recorded. A bundle travels with the report."""
    return command(run.config, "repro", cell_id, "--from", bundle or run.run)


def next_step(run: Run, finding: Finding, bundle: str | None) -> str:
    if bundle:
        return repro_command(run, finding.cell, bundle)
    return command(run.config, *finding.command)


def bugs_met(tests: Iterable[TestResult], whole_cell: str | None = None) -> list[str]:
    met = [whole_cell, *(test.bug for test in tests if test.outcome == "known-bug")]
    return list(dict.fromkeys(filter(None, met)))


def bug_of(run: Run, bug_id: str) -> Bug:
    """A bundle may name a bug that its registry lacks."""
    return run.bugs.get(bug_id, Bug())


def link(bug: Bug) -> str | None:
    """Checked again here, since a bundle's registry never went through validation."""
    if not re.match(r"https?://", bug.url or ""):
        return None
    return quote(bug.url or "", safe="%/:?#=&+@,;~")


def versions(run: Run, cell: CellResult) -> dict[str, str]:
    """The axes with what was really installed: "2.19" is 2.19.1, and "latest" says which."""
    facts = facts_of(cell, run.aliases)

    def version(name: str, label: str) -> str:
        seen = facts.get(name, label)
        if name == "python" or label == "none" or seen == label:
            return label
        return seen if seen.startswith(f"{label}.") else f"{label} ({seen})"

    return {name: version(name, label) for name, label in cell.axes.items()}


def failure_text(test: TestResult) -> str:
    """The tracebacks; for a crash or a timeout, also what the runner saw."""
    details = [failure.details or failure.error for failure in test.failures]
    if test.outcome in ("crashed", "timeout") or not details:
        details.append(test.message)
    return "\n\n".join(filter(None, details))
