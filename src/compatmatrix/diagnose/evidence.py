"""What recorded cells say about a bug: its unexplained failures, and the facts to blame. Pure."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from compatmatrix.config.models import Bug
from compatmatrix.diagnose.separation import Separation, own_name, separate
from compatmatrix.results.facts import facts_of
from compatmatrix.results.record import RED_OUTCOMES, CellResult, TestResult
from compatmatrix.results.supply import ran_no_case
from compatmatrix.results.verdicts import Judge
from compatmatrix.shared.conditions import normalise
from compatmatrix.shared.pythons import without_patch

Aliases = Mapping[str, Sequence[str]]


def unexplained(
    cell: CellResult, bugs: Mapping[str, Bug], aliases: Aliases
) -> Iterator[TestResult]:
    """Yield the red tests that no entry explains, once for each such failure that they have."""
    judge = Judge(cell, bugs, aliases)
    for test in cell.tests:
        if test.outcome not in RED_OUTCOMES or judge.as_hidden(test):
            continue
        if test.outcome == "failed" and test.failures:
            for failure in test.failures:
                alone = judge.test(replace(test, failures=(failure,)))
                if alone.outcome == "failed":
                    yield alone
        else:
            yield test


def stopped_at(cell: CellResult) -> str | None:
    """Return the stage at which a cell stopped, if an entry for a whole cell could explain that."""
    failed_to_install = cell.status == "error" and cell.stage == "install"
    if cell.bug or cell.status == "conflict" or failed_to_install:
        return cell.stage
    return None


def got_past(cell: CellResult, stage: str) -> bool:
    """Return whether the cell shows that resolving, or installing, works.

    A forced cell resolves whatever its packages declare, so it shows nothing of that stage.
    """
    if stage == "resolve":
        return cell.stage != "resolve" and bool(cell.packages) and not cell.forced
    if cell.stage == "test" and ran_no_case(cell):
        return False
    return cell.stage in ("setup", "test") and cell.status != "cancelled"


def separate_cells(
    failing: Sequence[CellResult], passing: Sequence[CellResult], aliases: Aliases, error: str
) -> list[Separation]:
    """Return the simplest conditions that tell the failing cells from the passing.

    Among equally simple ones, axes and the packages that `error` names come first.
    """
    good = [facts_as_locked(cell, aliases) for cell in passing]
    if not all(cell.packages for cell in failing):
        # A conflict has only labels, and the label "2.1" must not be told from the release 2.1.4.
        good += [facts_as_locked(replace(cell, packages={}), aliases) for cell in passing]
    axes = {name for cell in failing for name in cell.axes | cell.producer_axes}
    bad = [_without_synonyms(facts_as_locked(cell, aliases), aliases, axes) for cell in failing]
    words = {normalise(word) for word in re.findall(r"\w+", error) + re.findall(r"[\w-]+", error)}
    names = {name for facts in bad for name in facts}
    preference = {name: _preference(name, words, axes) for name in names}
    return separate(bad, good, preference)


def spelt(conditions: Iterable[str]) -> str:
    return " and ".join(conditions) or "every cell"


def _preference(name: str, words_of_error: set[str], axes: set[str]) -> int:
    score = 0
    if own_name(name) in words_of_error:
        score += 3
    if name in axes:
        # The interpreter is an axis of most cells, and seldom the cause.
        score += 1 if own_name(name) == "python" else 2
    return score


def _without_synonyms(facts: dict[str, str], aliases: Aliases, axes: set[str]) -> dict[str, str]:
    """Leave out each distribution that has a short name: it would give the same condition again."""
    synonyms: set[str] = set()
    for prefix in {name.removesuffix(own_name(name)) for name in facts}:
        of_one_side = {
            prefix + short: [prefix + dist for dist in dists] for short, dists in aliases.items()
        }
        synonyms |= _synonyms(facts, of_one_side, axes)
    return {name: value for name, value in facts.items() if name not in synonyms}


def _synonyms(facts: dict[str, str], aliases: Aliases, axes: set[str]) -> set[str]:
    renamed: set[str] = set()
    for short, dists in aliases.items():
        renamed.update(dist for dist in dists if dist != short and dist not in axes)
    synonyms = set()
    for short, dists in aliases.items():
        if short in renamed:
            continue
        for dist in renamed.intersection(dists):
            if facts.get(dist) == facts.get(short):
                synonyms.add(dist)
    return synonyms


def facts_as_locked(cell: CellResult, aliases: Aliases) -> dict[str, str]:
    """Return a cell's facts with each Python cut to its minor version, as a lock has it."""
    facts = facts_of(cell, aliases)
    for name, value in facts.items():
        if own_name(name) == "python":
            facts[name] = without_patch(value)
    return facts
