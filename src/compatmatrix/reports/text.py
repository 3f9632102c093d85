"""Lines of styled text for a terminal or a CI log. Users' text is never read as markup."""

import os
import re
import shlex
import sys
import threading
from typing import TextIO

import msgspec

Span = str | tuple[str, str]
"""Text, or text and a style such as "bold red"."""

_ANSI_CODES = {
    "bold": 1,
    "dim": 2,
    "red": 31,
    "green": 32,
    "yellow": 33,
    "blue": 34,
    "magenta": 35,
    "cyan": 36,
}
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# GitHub Actions obeys "::name::" at the start of a line, and "##[name]" anywhere in it.
# The match ends with the first ":" or "#", which is the one to escape.
WORKFLOW_COMMAND = re.compile(r"^(?P<indent>[^\S\n]*):(?=:)|#(?=#\[)", re.MULTILINE)

STYLES = {
    "passed": "green",
    "limited": "blue",
    "known-bug": "blue",
    "failed": "bold red",
    "crashed": "bold red",
    "timeout": "bold red",
    "conflict": "magenta",
    "error": "bold yellow",
    "stale": "yellow",
    "flaky": "yellow",
    "cancelled": "dim",
    "skipped": "dim",
    "not-run": "dim",
}
"""The style of each standing of a cell, and of each outcome of a test."""

_CONFIGS_FOUND_UNASKED = ("", "compatmatrix.toml", "matrix/compatmatrix.toml", "pyproject.toml")


def printable(text: str) -> str:
    """Spell out control characters, so that they cannot drive a terminal or spoil a document."""
    plain = _COLOURS.sub("", text).replace("\r\n", "\n")
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), plain)


def clipped(text: str, limit: int) -> str:
    """Return printable text of at most `limit` characters.

    The middle is what goes, since errors are named at the start or at the end.
    """
    text = printable(text)
    if len(text) <= limit:
        return text
    gap = " [...] " if limit < 1000 else "\n[... shortened ...]\n"
    room = limit - len(gap)
    if room <= 0:
        return gap[:limit]
    head_length = room // 2
    tail_length = room - head_length
    return text[:head_length] + gap + text[-tail_length:]


def text_of(span: Span) -> str:
    return span if isinstance(span, str) else span[0]


def json_line(value: object) -> bytes:
    """Return one line of JSON, spelt so that GitHub Actions obeys none of it in a log."""
    return msgspec.json.encode(value).replace(b"##[", rb"#\u0023[") + b"\n"


def is_interactive(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def command(config: str, *words: str) -> str:
    """Return one of our commands, ready to paste where the run was started."""
    options = [] if config in _CONFIGS_FOUND_UNASKED else ["--config", config]
    # What follows "--" is pytest's.
    end = words.index("--") if "--" in words else len(words)
    return shlex.join(["compatmatrix", *words[:end], *options, *words[end:]])


class Printer:
    """A stream that threads can write styled lines to. Only a terminal gets the colours."""

    def __init__(self, stream: TextIO | None = None) -> None:
        self.stream = stream or sys.stdout
        self._has_colour = is_interactive(self.stream) and not os.environ.get("NO_COLOR")
        self._lock = threading.Lock()

    def render(self, *spans: Span) -> str:
        text = "".join([self._styled(span) for span in spans])
        return WORKFLOW_COMMAND.sub(_between_backslashes, text)

    def _styled(self, span: Span) -> str:
        if isinstance(span, str):
            return printable(span)
        text, style = span
        if not (style and self._has_colour):
            return printable(text)
        codes = ";".join(str(_ANSI_CODES[word]) for word in style.split())
        return f"\x1b[{codes}m{printable(text)}\x1b[0m"

    def line(self, *spans: Span) -> None:
        with self._lock:
            print(self.render(*spans), file=self.stream, flush=True)

    def block(self, text: str, indent: int, style: str = "") -> None:
        indented = "\n".join(" " * indent + line for line in text.split("\n"))
        self.line((indented, style))

    def warning(self, text: str) -> None:
        self.line(("warning: ", "yellow"), text)

    def table(self, rows: list[list[Span]], indent: int = 0) -> None:
        widths = [max(map(_width, column)) for column in zip(*rows, strict=True)]
        lines = []
        for row in rows:
            spans: list[Span] = [" " * indent]
            for span, width in zip(row, widths, strict=True):
                padding = " " * (width - _width(span) + 2)
                spans += [span, padding]
            lines.append(self.render(*spans).rstrip())
        with self._lock:
            print("\n".join(lines), file=self.stream, flush=True)


def _width(span: Span) -> int:
    return len(printable(text_of(span)))


def _between_backslashes(workflow_command: re.Match[str]) -> str:
    indent = workflow_command["indent"] or ""
    sign = workflow_command[0][-1]
    return f"{indent}\\{sign}\\"
