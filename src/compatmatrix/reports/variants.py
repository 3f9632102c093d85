"""How the errors of one cause differ from one another. Pure."""

import itertools
from typing import NamedTuple

from compatmatrix.reports.text import clipped
from compatmatrix.results.causes import Cause, pieces, without_places

_LONGEST = 999
_CONTEXT = 30
"""An excerpt keeps this many characters on each side of a difference."""
_MOST_DIFFERENCES = 4


class Piece(NamedTuple):
    text: str
    differs: bool


class Variant(NamedTuple):
    pieces: list[Piece]
    cells: list[str]

    def excerpt(self) -> list[Piece]:
        """Return the first differences, each with only a little of the text around it."""
        runs = [
            Piece("".join(piece.text for piece in group), differs)
            for differs, group in itertools.groupby(self.pieces, lambda piece: piece.differs)
        ]
        kept = runs[: 2 * _MOST_DIFFERENCES + 1]
        excerpt = []
        for position, (text, differs) in enumerate(kept):
            head = 0 if position == 0 and not differs else _CONTEXT
            tail = 0 if position == len(kept) - 1 and not differs else _CONTEXT
            excerpt.append(Piece(_elided(text, head, tail), differs))
        if len(kept) < len(runs):
            excerpt.append(Piece(" ...", differs=False))
        return excerpt


def _elided(text: str, head: int, tail: int) -> str:
    if len(text) <= head + tail + len("..."):
        return text
    return f"{text[:head]}...{text[len(text) - tail :]}"


def variants(cause: Cause) -> list[Variant]:
    """Return each way in which a cause's error is worded, or nothing if there is only one.

    Errors that differ only in paths and addresses are the same.
    """
    examples: dict[str, str] = {}
    cells: dict[str, list[str]] = {}
    for line, cell_ids in cause.lines.items():
        shown = clipped(line, _LONGEST)
        example = examples.setdefault(without_places(shown), shown)
        cells.setdefault(example, []).extend(cell_ids)
    if len(cells) < 2:
        return []
    split = [pieces(line) for line in cells]
    differs = []
    for column in itertools.zip_longest(*split, fillvalue=""):
        differs.append(len(set(map(without_places, column))) > 1)
    return [
        Variant(list(map(Piece, texts, differs)), list(dict.fromkeys(cell_ids)))
        for texts, cell_ids in zip(split, cells.values(), strict=True)
    ]
