"""Registry entries as text to paste. Pure."""

import re

import msgspec

from compatmatrix.config.models import Bug

_WIDTH = 100


def entry_text(bug_id: str, bug: Bug) -> str:
    """Return one table of a registry file, ending in a newline."""
    key = bug_id if re.fullmatch(r"[\w-]+", bug_id, re.ASCII) else _string(bug_id)
    lines = [f"[bugs.{key}]"]
    for name, value in msgspec.to_builtins(bug).items():
        if isinstance(value, bool):  # False is the default, and so is left out.
            lines.append(f"{name} = true")
        elif isinstance(value, str):
            lines.append(f"{name} = {_string(value)}")
        else:
            lines += _array(name, [_string(item) for item in value])
    return "\n".join([*lines, ""])


def _array(name: str, items: list[str]) -> list[str]:
    inline = f"{name} = [{', '.join(items)}]"
    if len(inline) <= _WIDTH:
        return [inline]
    return [f"{name} = [", *(f"  {item}," for item in items), "]"]


def _string(text: str) -> str:
    """Return a TOML string that can be pasted from a terminal or a CI log.

    Whatever those would alter is written as an escape.
    """
    is_plain = text.isprintable() and "##[" not in text
    if is_plain and "'" not in text and ("\\" in text or '"' in text):
        return f"'{text}'"
    escaped = text.replace("\\", "\\\\").replace('"', '\\"').replace("##[", "#\\u0023[")
    return '"' + "".join(map(_printable, escaped)) + '"'


def _printable(character: str) -> str:
    return character if character.isprintable() else f"\\U{ord(character):08X}"
