"""Searching for a registry's error pattern without the risk of endless backtracking."""

import time
from collections import defaultdict
from collections.abc import Iterable

from compatmatrix.results.record import Failure

_SECONDS = 1.0
_SECONDS_IN_ALL = 10.0
"""Or a pattern that is merely slow would cost a second for each of thousands of failures."""


class Patterns:
    def __init__(self) -> None:
        self.too_slow: set[str] = set()
        self._spent: dict[str, float] = defaultdict(float)

    def found(self, pattern: str | None, texts: Iterable[str]) -> bool:
        """A pattern that runs out of time matches nothing from then on."""
        import regex

        if pattern is None or pattern in self.too_slow:
            return False
        started = time.thread_time()
        try:
            found = any(regex.search(pattern, text, timeout=_SECONDS) for text in texts)
        except (TimeoutError, regex.error):
            found = False
            self._spent[pattern] = _SECONDS_IN_ALL
        self._spent[pattern] += time.thread_time() - started
        if self._spent[pattern] >= _SECONDS_IN_ALL:
            self.too_slow.add(pattern)
        return found

    def in_failure(self, pattern: str | None, failure: Failure, output: str) -> bool:
        return self.found(pattern, [failure.error, *([output] if failure.needs_output else [])])
