"""How a model fails, and whether a part of it fails in the same way."""

import difflib
import re
from typing import NamedTuple

_VARYING = re.compile(r"\S*[/\\]\S*|\d+")
"""Paths, the names of nodes, and numbers."""
_COMPARED_LENGTH = 400
_ALIKE = 0.8


class Symptom(NamedTuple):
    kind: str
    """One of "refused" (on loading), "failed" (on running), "crashed", "hung" and "wrong"."""
    error: str = ""

    def is_like(self, other: "Symptom") -> bool:
        """A part that fails for another reason would put the blame on the wrong node."""
        if self.kind != other.kind or self.kind not in ("refused", "failed"):
            return self.kind == other.kind
        first, second = (_VARYING.sub("*", s.error)[:_COMPARED_LENGTH] for s in (self, other))
        return difflib.SequenceMatcher(None, first, second, autojunk=False).ratio() >= _ALIKE
