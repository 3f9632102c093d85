"""Which red results of a warm start must be seen again after a plain one. Pure."""

import re
from collections.abc import Container, Hashable, Iterable, Sequence

from compatmatrix.results.record import CellResult, TestResult
from compatmatrix.shared.test_ids import TestId
from compatmatrix.words import abbreviate

_VARYING = re.compile(r"0x[0-9a-f]+|/cm-\w+\S*|\d+")
_INNERMOST_FILE = re.compile(r'most recent call first\):\s+File "([^"]*)"')


class PlainStartNeededError(Exception):
    """What a warm start gave cannot be trusted, so the whole cell must run again without one."""

    def __init__(self, reason: str = "", red: Sequence[TestResult] = ()) -> None:
        """Without a `reason`, the cause is a red result, and `red` has the tests, if any."""
        self._reason = reason
        self._red = red

    def warning(self, plain: CellResult) -> str:
        """Return what the user should know, given the cell's result after a plain start."""
        if self._reason:
            return not_preloaded(self._reason)
        outcomes = {test.id: test.outcome for test in plain.tests}
        names = [f"{t.id} ({t.outcome})" for t in self._red if outcomes.get(t.id) != t.outcome]
        if plain.status == "cancelled" or (plain.is_red and not names):
            return ""
        return (
            f"a warm start gave another result for {abbreviate(names, limit=3) or 'the cell'}, so "
            "those of a plain start are shown: `preload` does not suit it, or a test is flaky"
        )


def not_preloaded(reason: str) -> str:
    return f"`preload` was not used: {reason}"


def fault_of(cell_id: str, test: TestResult) -> Hashable:
    """Return what two results share if they show the same fault.

    Crashes with the same signal in the same file count as one, whichever test met them. To confirm
    each would cost an import each, which is what a warm start is there to save.
    """
    message = _VARYING.sub("", test.message)
    if test.outcome == "crashed":
        place = _INNERMOST_FILE.search(test.output)
        return cell_id, message, place[1] if place else TestId.parse(test.id).path
    return cell_id, message, test.id, test.outcome


def to_confirm(
    cell_id: str, red: Iterable[TestResult], confirmed: Container[Hashable]
) -> dict[Hashable, TestResult]:
    """Return the first test that shows each fault which is not yet confirmed."""
    tests: dict[Hashable, TestResult] = {}
    for test in red:
        fault = fault_of(cell_id, test)
        if fault not in confirmed:
            tests.setdefault(fault, test)
    return tests
