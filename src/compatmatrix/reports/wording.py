"""What every written report says of a run, so that no two formats disagree."""

import re
import shlex
from collections import Counter
from collections.abc import Iterable
from urllib.parse import quote

from compatmatrix.config.models import Bug
from compatmatrix.history.moves import is_python
from compatmatrix.history.triage import Lead
from compatmatrix.reports.standing import LIMITED, standing
from compatmatrix.reports.text import command
from compatmatrix.reports.variants import variants
from compatmatrix.results.causes import Cause
from compatmatrix.results.facts import facts_of
from compatmatrix.results.pairs import Side
from compatmatrix.results.record import Blame, CellResult, Run, RunStatus, TestResult
from compatmatrix.words import abbreviate, count_text, counted, shortened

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
SIDES: dict[Side, str] = {
    "producer": "the producer: the same consumers pass with other producers",
    "consumer": "the consumer: the same producers pass with other consumers",
    "both": "both sides: producers and consumers of these pairs pass with other partners",
}
"""What a fault follows, and how that is known."""
_CHANGES_LISTED = 12
_VARIANTS_LISTED = 3


def tally(run: Run) -> str:
    """Return a line such as "3 cells: 2 passed, 1 failed (1 cached)"."""
    line = counted(len(run.cells), "cell")
    if run.cells:
        line += f": {status_counts(run)}"
    flagged = count_flags(run)
    if flagged:
        line += f" ({count_text(flagged)})"
    return line


def status_counts(run: Run) -> str:
    """Return a text such as "3 passed (2 limited), 1 failed"."""
    limited = sum(standing(cell) == LIMITED for cell in run.cells)
    words = {"passed": f"passed ({limited} {LIMITED})"} if limited else {}
    return count_text(Counter(words.get(cell.status, cell.status) for cell in run.cells))


def caveats(run: Run) -> list[str]:
    """Return the reasons why the cells may be less than the whole answer."""
    found = []
    if run.status in INCOMPLETE:
        found.append(INCOMPLETE[run.status])
    if run.shard:
        found.append(f"This is only shard {run.shard.index} of {run.shard.count}.")
    if run.pytest_args:
        found.append(f"pytest was given: {shlex.join(run.pytest_args)}")
    return [*found, *run.warnings]


def flags(cell: CellResult) -> dict[str, str]:
    """Return what must be said beside a cell's status, as a map from one word to the full text."""
    found = {}
    if cell.allowed and cell.is_red:
        found["allowed"] = "allowed to fail"
    if cell.forced:
        found["forced"] = f"forced {', '.join(cell.forced)}"
    flaky = flaky_tests(cell)
    if flaky:
        found["flaky"] = counted(len(flaky), "flaky test")
    if cell.stale:
        found["stale"] = f"stale known bug {', '.join(cell.stale)}"
    if cell.partial:
        found["partial"] = "only some of its tests were selected"
    if cell.cached:
        found["cached"] = "cached from an earlier run"
    return found


def count_flags(run: Run) -> Counter[str]:
    return Counter(flag for cell in run.cells for flag in flags(cell))


def flaky_tests(cell: CellResult) -> list[TestResult]:
    return [test for test in cell.tests if test.outcome == "flaky"]


def test_ids(cause: Cause) -> list[str]:
    """Return the id of each test that fails by this cause in any cell, once."""
    ids = [test.id for tests in cause.cells.values() for test in tests]
    return list(dict.fromkeys(ids))


def variant_texts(cause: Cause) -> list[str]:
    """Return where the errors of a cause differ, if they do, cut to a short list."""
    texts = []
    for variant in variants(cause):
        excerpt = "".join(piece.text for piece in variant.excerpt())
        texts.append(f"{excerpt} ({counted(len(variant.cells), 'cell')})")
    return shortened(texts, _VARIANTS_LISTED)


def blamed_part(blame: Blame) -> str:
    """Return what `check` blamed, as in "Gelu (node n3, from layer act)"."""
    operators = " -> ".join(blame.operators) or blame.operator
    places = [f"node {blame.node}"] if blame.node else []
    if blame.layer:
        places.append(f"from layer {blame.layer}")
    return f"{operators} ({', '.join(places)})" if places else operators


def blame_text(blame: Blame) -> str:
    return f"{blamed_part(blame)}; reproducer {blame.reproducer}"


def blame_texts(cause: Cause) -> list[str]:
    """Return each part that is blamed for a cause, once, with one of its reproducers."""
    blames = [test.blame for tests in cause.cells.values() for test in tests if test.blame]
    by_part = {blamed_part(blame): blame for blame in blames}
    return [blame_text(blame) for blame in by_part.values()]


def clues(lead: Lead) -> list[str]:
    """Return the sentences that point at the culprit of a cause, less those that hold lists."""
    found = []
    if lead.side:
        found.append(f"Follows {SIDES[lead.side]}")
    if lead.common:
        found.append(f"Only with {' and '.join(lead.common)}")
    if lead.new is not None:
        age = "New since" if lead.new else "Also in"
        found.append(f"{age} run {lead.compared_with}")
    return found


def leads(lead: Lead) -> list[str]:
    """Return all the sentences that point at the culprit of a cause."""
    found = clues(lead)
    if lead.last_passed:
        changed = abbreviate(lead.changes, _CHANGES_LISTED) or "no package"
        found.append(f"Changed since {lead.cell} last passed: {changed}")
    if lead.cause.blocked:
        pairs = counted(len(lead.cause.blocked), "pair")
        found.append(f"Leaves {pairs} without a verdict: {abbreviate(lead.cause.blocked, 2)}")
    return found


def repro_command(run: Run, cell_id: str, bundle: str | None) -> str:
    """Return the command that reproduces a cell, from the bundle if there is one.

    A run's id means something only where it was recorded. A bundle travels with the report.
    """
    return command(run.config, "repro", cell_id, "--from", bundle or run.run)


def next_step(run: Run, lead: Lead, bundle: str | None) -> str:
    # A cell that never ran has nothing in the bundle to reproduce.
    if bundle and lead.command[0] != "run":
        return repro_command(run, lead.cell, bundle)
    return command(run.config, *lead.command)


def bugs_met(tests: Iterable[TestResult], cell_bug: str | None = None) -> list[str]:
    """Return the id of each known bug that showed. `cell_bug` is one that covers the whole cell."""
    met = [cell_bug]
    met += [test.bug for test in tests if test.outcome == "known-bug"]
    return list(dict.fromkeys(filter(None, met)))


def bug_of(run: Run, bug_id: str) -> Bug:
    """Return a known bug's entry, or an empty one: a bundle may name a bug that it lacks."""
    return run.bugs.get(bug_id, Bug())


def link(bug: Bug) -> str | None:
    """Return the bug's address, if it is safe to link to.

    It is checked again here, since a bundle's registry never went through validation.
    """
    if not bug.url or not re.match(r"https?://", bug.url):
        return None
    return quote(bug.url, safe="%/:?#=&+@,;~")


def versions(run: Run, cell: CellResult, axes: dict[str, str]) -> dict[str, str]:
    """Return some axes of a cell or its producer, with the versions that were installed.

    The label "2.19" becomes "2.19.1", and "latest" becomes "latest (2.21.0)".
    """
    facts = facts_of(cell, run.aliases)

    def version(name: str, label: str) -> str:
        installed = facts.get(name, label)
        if is_python(name) or label in ("none", installed):
            return label
        if installed.startswith(f"{label}."):
            return installed
        return f"{label} ({installed})"

    return {name: version(name, label) for name, label in axes.items()}


def failure_text(test: TestResult) -> str:
    """Return what `failure_parts` gives as one text."""
    return "\n\n".join(filter(None, failure_parts(test)))


def failure_parts(test: TestResult) -> list[str]:
    """Return a test's tracebacks. For a crash or a timeout, add what the runner saw."""
    details = [failure.details or failure.error for failure in test.failures]
    if test.outcome in ("crashed", "timeout") or not details:
        details.append(test.message)
    return details
