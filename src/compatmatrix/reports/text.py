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

_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34, "magenta": 35}
_CODES |= {"cyan": 36}
_COLOURS = re.compile(r"\x1b\[[0-9;]*m")
_CONTROL = re.compile(
    r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufffe\uffff]"
)
# GitHub Actions obeys "::name::" at the start of a line, and "##[name]" anywhere in it.
WORKFLOW_COMMAND = re.compile(r"^([^\S\n]*):(?=:)|#(?=#\[)", re.MULTILINE)

STYLES = {"passed": "green", "known-bug": "blue", "failed": "bold red", "conflict": "magenta"}
STYLES |= {"error": "bold yellow", "cancelled": "dim", "crashed": "bold red", "timeout": "bold red"}
STYLES |= {"skipped": "dim", "stale": "yellow", "flaky": "yellow", "not-run": "dim"}


def printable(text: str) -> str:
    """Control characters spelt out, so that they cannot drive a terminal or spoil a document."""
    plain = _COLOURS.sub("", text).replace("\r\n", "\n")
    return _CONTROL.sub(lambda match: match[0].encode("unicode_escape").decode(), plain)


def clipped(text: str, most: int) -> str:
    """Printable, and at most `most` characters: the head and the tail, where errors are."""
    text, gap = printable(text), " [...] " if most < 1000 else "\n[... shortened ...]\n"
    if len(text) <= most:
        return text
    kept = max(0, most - len(gap))
    return f"{text[: kept // 2]}{gap}{text[len(text) - (kept - kept // 2) :]}"[:most]


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def json_line(value: object) -> bytes:
    """The same JSON, spelt so that GitHub Actions obeys none of it in a log."""
    return msgspec.json.encode(value).replace(b"##[", rb"#\u0023[") + b"\n"


def is_interactive(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def command(config: str, *words: str) -> str:
    """One of our commands, ready to paste where the run was started."""
    found_anyway = config in ("", "compatmatrix.toml", "matrix/compatmatrix.toml", "pyproject.toml")
    options = [] if found_anyway else ["--config", config]
    head = words.index("--") if "--" in words else len(words)
    return shlex.join(["compatmatrix", *words[:head], *options, *words[head:]])


class Printer:
    def __init__(self, stream: TextIO | None = None) -> None:
        self.stream = stream or sys.stdout
        self._colour = is_interactive(self.stream) and not os.environ.get("NO_COLOR")
        self._lock = threading.Lock()

    def render(self, *spans: Span) -> str:
        pieces = []
        for span in spans:
            text, style = (span, "") if isinstance(span, str) else span
            codes = ";".join(str(_CODES[word]) for word in style.split()) if self._colour else ""
            pieces.append(f"\x1b[{codes}m{printable(text)}\x1b[0m" if codes else printable(text))
        return WORKFLOW_COMMAND.sub(lambda m: f"{m[1] or ''}\\{m[0][-1]}\\", "".join(pieces))

    def line(self, *spans: Span) -> None:
        with self._lock:
            print(self.render(*spans), file=self.stream, flush=True)

    def block(self, text: str, indent: int, style: str = "") -> None:
        self.line(("\n".join(" " * indent + line for line in text.split("\n")), style))

    def warning(self, text: str) -> None:
        self.line(("warning: ", "yellow"), text)

    def table(self, rows: list[list[Span]], indent: int = 0) -> None:
        def width(span: Span) -> int:
            return len(printable(span if isinstance(span, str) else span[0]))

        widths = [max(map(width, column)) for column in zip(*rows, strict=True)]
        lines = []
        for row in rows:
            padded = [
                (span, " " * (w - width(span) + 2)) for span, w in zip(row, widths, strict=True)
            ]
            lines.append(self.render(" " * indent, *(s for pair in padded for s in pair)).rstrip())
        with self._lock:
            print("\n".join(lines), file=self.stream, flush=True)
