"""Searching for a registry's error pattern without the risk of endless backtracking."""

from collections.abc import Iterable

from compatmatrix.results.record import Failure

_SECONDS = 1.0


class Patterns:
    def __init__(self) -> None:
        self.too_slow: set[str] = set()

    def found(self, pattern: str | None, texts: Iterable[str]) -> bool:
        """A pattern that runs out of time matches nothing from then on."""
        import regex

        if pattern is None or pattern in self.too_slow:
            return False
        try:
            return any(regex.search(pattern, text, timeout=_SECONDS) for text in texts)
        except TimeoutError:
            self.too_slow.add(pattern)
            return False

    def in_failure(self, pattern: str | None, failure: Failure, output: str) -> bool:
        return self.found(pattern, [failure.error, *([output] if failure.needs_output else [])])
