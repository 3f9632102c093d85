"""The texts of the page's data, each held once and measured in bytes."""

import msgspec

from compatmatrix.reports.text import clipped


class Strings:
    """A table that holds each text once, since cells share most of theirs.

    The rest of the data refers to a text by its number. Number 0 is the empty text.
    """

    def __init__(self) -> None:
        self.numbers = {"": 0}
        self.size = 0
        self._numbers_before_clipping: dict[tuple[str, int], int] = {}

    def add(self, text: str | None, limit: int = 400) -> int:
        """Return the number of the text, clipped to `limit` characters."""
        text = text or ""
        number = self._numbers_before_clipping.get((text, limit))
        if number is not None:
            return number
        shown = clipped(text, limit)
        if shown not in self.numbers:
            self.numbers[shown] = len(self.numbers)
            self.size += _size(shown)
        self._numbers_before_clipping[text, limit] = self.numbers[shown]
        return self.numbers[shown]


def fitted(text: str, byte_limit: int) -> str:
    """Clip a text until it takes at most so many bytes in the page, its quotes aside."""
    shown = clipped(text, byte_limit)
    size = _size(shown)
    while size > byte_limit + len('""'):
        shown = clipped(text, len(shown) * byte_limit // size)
        size = _size(shown)
    return shown


def _size(text: str) -> int:
    """Return the bytes that a text takes in the page, where "<" takes six."""
    return len(msgspec.json.encode(text)) + 5 * text.count("<")
