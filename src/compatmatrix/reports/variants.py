"""How the errors of one cause differ from one another. Pure."""

import itertools
from typing import NamedTuple

from compatmatrix.reports.text import clipped
from compatmatrix.results.causes import Cause, pieces, without_places

_LONGEST = 999
_CONTEXT = 30
"""An excerpt has this many characters before the first difference, and after the last."""


class Piece(NamedTuple):
    text: str
    differs: bool


class Variant(NamedTuple):
    pieces: list[Piece]
    cells: list[str]

    def excerpt(self) -> str:
        """Return the part of the error that holds its differences."""
        texts = [piece.text for piece in self.pieces]
        differing = [position for position, piece in enumerate(self.pieces) if piece.differs]
        if not differing:
            return "".join(texts)
        before = "".join(texts[: differing[0]])
        middle = "".join(texts[differing[0] : differing[-1] + 1])
        after = "".join(texts[differing[-1] + 1 :])
        if len(before) > _CONTEXT:
            before = f"...{before[-_CONTEXT:]}"
        if len(after) > _CONTEXT:
            after = f"{after[:_CONTEXT]}..."
        return before + middle + after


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
