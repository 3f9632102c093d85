"""What recorded cells say about a bug: its unexplained failures, and the facts to blame. Pure."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from compatmatrix.config.models import Bug
from compatmatrix.diagnose.separation import Separation, separate
from compatmatrix.results.facts import facts_of
from compatmatrix.results.record import RED_OUTCOMES, CellResult, TestResult
from compatmatrix.results.verdicts import Judge
from compatmatrix.shared.bug_scope import names_test
from compatmatrix.shared.conditions import holds, normalise

Aliases = Mapping[str, Sequence[str]]


def unexplained(
    cell: CellResult, bugs: Mapping[str, Bug], aliases: Aliases
) -> Iterator[TestResult]:
    """The red tests. One that failed several times comes once for each failure with no entry."""
    judge, facts = Judge(cell, bugs, aliases), facts_of(cell, aliases)
    skips = {i: bug for i, bug in bugs.items() if bug.action == "skip" and holds(bug.when, facts)}
    for test in (test for test in cell.tests if test.outcome in RED_OUTCOMES):
        named = (names_test(i, bug.tests, test.id, test.marks) for i, bug in skips.items())
        if not test.collection and (any(named) or any(guard.fires for guard in test.guards)):
            continue  # Only an audit runs it.
        if test.outcome == "failed" and test.failures:
            alone = (judge.test(replace(test, failures=(f,))) for f in test.failures)
            yield from (one for one in alone if one.outcome == "failed")
        else:
            yield test


def stopped_at(cell: CellResult) -> str | None:
    """The stage of a whole-cell entry that could explain this cell, or that does."""
    if cell.bug or cell.status == "conflict" or (cell.status, cell.stage) == ("error", "install"):
        return cell.stage
    return None


def got_past(cell: CellResult, stage: str) -> bool:
    """A forced cell resolves whatever its packages declare, so it shows nothing of that stage."""
    if stage == "resolve":
        return cell.stage != "resolve" and bool(cell.packages) and not cell.forced
    return cell.stage in ("setup", "test") and cell.status != "cancelled"


def separate_cells(
    failing: Sequence[CellResult], passing: Sequence[CellResult], aliases: Aliases, error: str
) -> list[Separation]:
    """Among equally simple conditions, prefers axes and the packages that `error` names."""
    good = [_facts(cell, aliases) for cell in passing]
    if not all(cell.packages for cell in failing):
        # A conflict has only labels, and the label "2.1" must not be told from the release 2.1.4.
        good += [_facts(replace(cell, packages={}), aliases) for cell in passing]
    axes = {name for cell in failing for name in cell.axes}
    # A distribution that has a short name would only be the same condition again.
    twins = {dist for short, dists in aliases.items() for dist in dists if dist != short} - axes
    bad = [_facts(cell, aliases) for cell in failing]
    bad = [{n: v for n, v in f.items() if not _is_twin(n, f, twins, aliases)} for f in bad]
    words = {normalise(word) for word in re.findall(r"\w+", error) + re.findall(r"[\w-]+", error)}
    preference = {
        # The interpreter is an axis of most cells, and seldom the cause.
        name: 3 * (name in words) + (name in axes) * (1 if name == "python" else 2)
        for facts in bad
        for name in facts
    }
    return separate(bad, good, preference)


def spelt(conditions: Iterable[str]) -> str:
    return " and ".join(conditions) or "every cell"


def _is_twin(name: str, facts: Mapping[str, str], twins: set[str], aliases: Aliases) -> bool:
    shorts = [short for short, dists in aliases.items() if name in dists and short not in twins]
    return name in twins and any(facts.get(short) == facts[name] for short in shorts)


def _facts(cell: CellResult, aliases: Aliases) -> dict[str, str]:
    """Python to its minor version, which is all that a lock knows of it."""
    return facts_of(cell, aliases) | {"python": ".".join(cell.python.split(".")[:2])}
