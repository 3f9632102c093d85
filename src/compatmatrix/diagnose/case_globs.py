"""A few globs in place of a long list of one function's cases. Pure."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator

from compatmatrix.shared.test_ids import TestId

_WORD = re.compile(r"[^\W_]+")
_LONGEST_END = 6
"""In words. It bounds the work on a case whose id holds a whole text."""


def globs_for_cases(wanted: Collection[str], others: Collection[str]) -> list[str]:
    """Return globs that match all the `wanted` test ids, and none of the `others`.

    A glob keeps whole words from the start and the end of the parameters, as in `test[lstm_*]`,
    and as many as it can. A case that shares no glob with another stands as it is.
    """
    sharing: dict[tuple[str, str], set[str]] = defaultdict(set)
    for test_id in wanted:
        for ends in _ends_of(test_id):
            sharing[ends].add(test_id)
    usable = {
        ends: cases
        for ends, cases in sharing.items()
        if len(cases) > 1 and not any(_has_ends(other, *ends) for other in others)
    }
    left = set(wanted)
    globs = []
    while usable:
        best = max(usable, key=lambda ends: (len(usable[ends]), len("".join(ends))))
        globs.append("*".join(best))
        left = {test_id for test_id in left if not _has_ends(test_id, *best)}
        usable = {ends: cases & left for ends, cases in usable.items() if len(cases & left) > 1}
    return sorted([*globs, *left])


def _ends_of(test_id: str) -> Iterator[tuple[str, str]]:
    """Yield each start and end of an id between which a star could stand."""
    parameters = TestId.parse(test_id).parameters
    if not parameters or "*" in test_id or "?" in test_id:
        return
    opening = len(test_id) - len(parameters) + 1
    words = list(_WORD.finditer(test_id, opening))
    # Each end is tried with and without the sign that parts it from the next word.
    starts = [word.end() + sign for word in words[:_LONGEST_END] for sign in (0, 1)]
    ends = [word.start() - sign for word in words[-_LONGEST_END:] for sign in (0, 1)]
    for start in [opening, *starts]:
        for end in [*ends, len(test_id) - 1]:
            if start <= end:
                yield test_id[:start], test_id[end:]


def _has_ends(test_id: str, start: str, end: str) -> bool:
    return test_id.startswith(start) and test_id[len(start) :].endswith(end)
