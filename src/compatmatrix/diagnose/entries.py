"""Registry entries as text to paste, and error patterns made from real failures. Pure."""

import re

import msgspec

from compatmatrix.config.models import Bug
from compatmatrix.results.causes import headline
from compatmatrix.results.record import TestResult

_LONGEST = 140
_WIDTH = 100

# What differs between cells, machines or runs, and what stands for it in a pattern.
_STAND_INS = {"anything": ".+", "hexadecimal": r"[\w-]+", "number": r"[\d.]+"}
_VARYING = re.compile(
    r"""
    (?P<anything>
        (?<=['"(]) (?:[A-Za-z]:)? [/\\] [^'"()]+        # a quoted path, which may have spaces
      | \b[a-z+]+://[^\s'"()]+
      | (?<![\w.+@~-]) (?:[A-Za-z]:)? [\w.+@~-]* (?:[/\\]+[\w.+@~-]+){2,}
      | \btmp[a-z0-9_]{8}\b
      | \*{4}                                           # a secret, taken out of the record
      | [\x00-\x1f\x7f-\x9f]+
    )
  | (?P<hexadecimal> 0x[0-9a-fA-F]+ | \b(?=[a-f-]*\d)(?=[\d-]*[a-f])[0-9a-f]{8}[0-9a-f-]*\b )
  | (?P<number> (?<![A-Za-z\d]) \d+ (?:\.\d+)* )
    """,
    re.VERBOSE,
)
_SPECIAL = re.compile(r"[\\.^$*+?{}\[\]|()]")


def error_pattern(test: TestResult) -> str:
    """Matches this failure, and the same one in another cell or on another machine."""
    return line_pattern(telling_line(test))


def telling_line(test: TestResult) -> str:
    """The headline, or the part of it that stands in the text which patterns are searched in."""
    printed = test.output if any(failure.needs_output for failure in test.failures) else ""
    whole = headline(test)
    lines = [line.strip() for line in test.message.splitlines() if line.strip()]
    choices = [
        whole,
        whole.partition(", after ")[2],
        *(x for x in lines[1:2] if x in whole),
        *lines,
    ]
    return next((c for c in choices if c and (c in test.message or c in printed)), whole)


def line_pattern(line: str) -> str:
    """A regular expression for one line, free of paths, addresses and counters."""
    # What follows the first sentence is advice, which releases add and reword.
    if sentence := re.match(r"(.{40,}?[a-z]\.) [A-Z]", line):
        line = sentence[1]
    pieces: list[str] = []
    at, room = 0, _LONGEST
    for match in [*_VARYING.finditer(line), None]:
        literal = line[at : match.start() if match else None]
        if len(literal) > room:
            pieces.append(_escaped(literal[:room].rpartition(" ")[0] or literal[:room]))
            break
        pieces += [_escaped(literal), _STAND_INS[match.lastgroup or ""] if match else ""]
        at, room = match.end() if match else at, max(0, room - len(literal) - 4)
    pattern = re.sub(r"(?<!\\)(\.\+)+", ".+", "".join(pieces))
    # A bare exception must not excuse every error of its type that does have a message.
    return f"(?m)^{pattern}$" if line.isidentifier() else pattern


def without_varying(line: str) -> str:
    """For titles and ids."""
    return _VARYING.sub(lambda match: match[0] if match["number"] else "...", line)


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


def _escaped(text: str) -> str:
    """Unlike `re.escape`, leaves spaces and hyphens readable."""
    return _SPECIAL.sub(r"\\\g<0>", text)


def _string(text: str) -> str:
    """Spells out all that a terminal or a CI log would alter, so it can be pasted from either."""
    plain = text.isprintable() and "##[" not in text
    if plain and "'" not in text and ("\\" in text or '"' in text):
        return f"'{text}'"
    quoted = text.replace("\\", "\\\\").replace('"', '\\"').replace("##[", "#\\u0023[")
    return '"' + "".join(c if c.isprintable() else f"\\U{ord(c):08X}" for c in quoted) + '"'
