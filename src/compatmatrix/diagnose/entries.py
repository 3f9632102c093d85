"""Registry entries as text to paste. Pure."""

import re

import msgspec

from compatmatrix.config.models import Bug

_WIDTH = 100


def entry_text(bug_id: str, bug: Bug) -> str:
    """One table of a registry file, ending in a newline."""
    key = bug_id if re.fullmatch(r"[\w-]+", bug_id, re.ASCII) else _string(bug_id)
    lines = [f"[bugs.{key}]"]
    for name, value in msgspec.to_builtins(bug).items():
        if isinstance(value, str | bool):
            lines.append(f"{name} = {_string(value) if isinstance(value, str) else 'true'}")
            continue
        items = [_string(item) for item in value]
        inline = f"{name} = [{', '.join(items)}]"
        spread = [f"{name} = [", *(f"  {item}," for item in items), "]"]
        lines += [inline] if len(inline) <= _WIDTH else spread
    return "\n".join([*lines, ""])


def _string(text: str) -> str:
    """Spells out all that a terminal or a CI log would alter, so it can be pasted from either."""
    plain = text.isprintable() and "##[" not in text
    if plain and "'" not in text and ("\\" in text or '"' in text):
        return f"'{text}'"
    quoted = text.replace("\\", "\\\\").replace('"', '\\"').replace("##[", "#\\u0023[")
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in quoted) + '"'
