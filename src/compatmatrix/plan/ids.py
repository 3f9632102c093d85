"""Cell ids: readable, stable, and safe in a shell and as file names."""

import functools
import re
from collections.abc import Iterable

from compatmatrix.config.values import AUTO
from compatmatrix.files import digest
from compatmatrix.shared.pythons import PYPY, parse_python

_MAX_LENGTH = 160
_SIGNS_AS_LETTERS = {
    # An operator of two signs comes before the one that it starts with.
    ">=": "ge",
    "<=": "le",
    "==": "eq",
    "!=": "ne",
    "~=": "co",
    ">": "gt",
    "<": "lt",
    ",": "_",
    "*": "x",
    " ": "",
}


def cell_id(words: Iterable[str], axes: Iterable[tuple[str, str]], producer: str = "") -> str:
    """Join a matrix's name, any label, and each axis with its value, as in "web-py3.9-flask2".

    A pair's id ends with that of its producer, as in "serve-ort1.17-from-export-tf2.15".
    """
    parts = [_part(name, label) for name, label in axes if (name, label) != ("python", AUTO)]
    if producer:
        parts += ["from", producer]
    text = "-".join([*words, *parts])
    if len(text) <= _MAX_LENGTH:
        return text
    ending = f"-{digest(text)[:8]}"
    return text[: _MAX_LENGTH - len(ending)] + ending


@functools.cache
def _part(name: str, label: str) -> str:
    if name == "python":
        if parse_python(label).kind == PYPY:
            return _safe_label(label)
        name = "py"
    value = _safe_label(label)
    is_boundary_plain = name[-1].isalpha() and value[0].isdigit()
    return f"{name}{value}" if is_boundary_plain else f"{name}_{value}"


def _safe_label(label: str) -> str:
    spelt = label
    is_specifier = label.startswith(("<", ">", "=", "!", "~")) or label.endswith(".*")
    if is_specifier:
        any_sign = "|".join(map(re.escape, _SIGNS_AS_LETTERS))
        spelt = re.sub(any_sign, lambda sign: _SIGNS_AS_LETTERS[sign[0]], label)
    safe = re.sub(r"[^A-Za-z0-9._+-]+|\.+$", "_", spelt)
    if safe and safe == spelt:
        return safe
    # Two labels may have become alike, so a digest keeps them apart.
    return safe[:40] + digest(label)[:6]
