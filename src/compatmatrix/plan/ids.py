"""Cell ids: readable, stable, and safe in a shell and as file names."""

import functools
import re
from collections.abc import Iterable

from compatmatrix.files import digest

_MAX_LENGTH = 160
_OPERATORS = {">=": "ge", "<=": "le", "==": "eq", "!=": "ne", "~=": "co", ">": "gt", "<": "lt"}
_SPELLING = _OPERATORS | {",": "_", "*": "x", " ": ""}


def cell_id(words: Iterable[str], axes: Iterable[tuple[str, str]]) -> str:
    text = "-".join([*words, *(_part(name, label) for name, label in axes)])
    return text if len(text) <= _MAX_LENGTH else f"{text[: _MAX_LENGTH - 9]}-{digest(text)[:8]}"


@functools.cache
def _part(name: str, label: str) -> str:
    spelt = label
    if label[:1] in tuple("<>=!~") or label.endswith(".*"):
        spelt = re.sub("|".join(map(re.escape, _SPELLING)), lambda m: _SPELLING[m[0]], label)
    safe = re.sub(r"[^A-Za-z0-9._+-]+|\.+$", "_", spelt)
    if safe != spelt or not safe:
        safe = f"{safe[:40]}{digest(label)[:6]}"
    name = "py" if name == "python" else name
    return f"{name}{safe}" if name[-1].isalpha() and safe[0].isdigit() else f"{name}_{safe}"
