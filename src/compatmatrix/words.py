"""Counts and lists, as messages word them."""

from collections.abc import Iterable, Mapping
from typing import Any


def counted(count: int, noun: str, plural: str = "") -> str:
    """Return "1 cell" or "1,200 cells". Give `plural` where it is not the noun and an "s"."""
    if count == 1:
        return f"1 {noun}"
    return f"{count:,} {plural or noun + 's'}"


def count_text(counts: Mapping[Any, int]) -> str:
    """Return "3 passed, 1 failed", with the largest count first."""
    largest_first = sorted(counts.items(), key=lambda pair: -pair[1])
    return ", ".join(f"{count} {word}" for word, count in largest_first if count)


def shortened(items: Iterable[str], limit: int) -> list[str]:
    """Return the first items, then "and 3 more". A single further item is given, not counted."""
    everything = list(items)
    if len(everything) <= limit + 1:
        return everything
    return [*everything[:limit], f"and {len(everything) - limit:,} more"]


def abbreviate(items: Iterable[str], limit: int, separator: str = ", ") -> str:
    """Return the shortened list as one text."""
    return separator.join(shortened(items, limit))
