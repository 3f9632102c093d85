"""Whether a cached result still stands after an edit to the registry. Pure."""

from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from compatmatrix.config.models import Bug
from compatmatrix.redaction import HIDDEN
from compatmatrix.results.facts import facts_of
from compatmatrix.results.record import CellResult, TestResult
from compatmatrix.shared.bug_scope import may_name_file, names_test
from compatmatrix.shared.conditions import holds
from compatmatrix.shared.test_ids import TestId

Bugs = Mapping[str, Bug]


def under_new_registry(
    result: CellResult, old: Bugs, new: Bugs, aliases: Mapping[str, Sequence[str]]
) -> CellResult | None:
    """Return the result with today's titles and links, or None if its verdict could differ."""
    if list(old.items()) == list(new.items()):
        return result
    facts = facts_of(result, aliases)
    before = _applicable(old, facts)
    after = _applicable(new, facts)
    if before != after and _bearing_on(result, before) != _bearing_on(result, after):
        return None
    return replace(result, tests=tuple(_reworded(test, old, new) for test in result.tests))


def _applicable(bugs: Bugs, facts: Mapping[str, str]) -> list[tuple[str, Bug]]:
    """Return the entries that hold in a cell, without the fields that no verdict depends on."""
    return [
        (bug_id, replace(bug, title="", url=None, unreported=False, workaround=None, when=()))
        for bug_id, bug in bugs.items()
        if holds(bug.when, facts)
    ]


def _bearing_on(result: CellResult, bugs: list[tuple[str, Bug]]) -> list[tuple[str, Bug]]:
    return [
        (bug_id, bug)
        for bug_id, bug in bugs
        if not bug.tests or any(_may_cover(bug_id, bug, test) for test in result.tests)
    ]


def _may_cover(bug_id: str, bug: Bug, test: TestResult) -> bool:
    if test.bug == bug_id or names_test(bug_id, bug.tests, test.id, test.marks):
        return True
    # A file that was not collected stands for its tests, and a secret is hidden in an id.
    is_vague = test.collection or HIDDEN in test.id
    return is_vague and may_name_file(bug.tests, TestId.parse(test.id).path)


def _reworded(test: TestResult, old: Bugs, new: Bugs) -> TestResult:
    if test.bug is None or test.bug not in old or test.bug not in new:
        return test
    message = test.message.replace(_words(test.bug, old), _words(test.bug, new))
    return replace(test, url=new[test.bug].url, message=message)


def _words(bug_id: str, bugs: Bugs) -> str:
    """Return the reason that the plugin gives for a skip."""
    bug = bugs[bug_id]
    link = f" ({bug.url})" if bug.url else ""
    return f"known bug {bug_id}: {bug.title}{link}"
