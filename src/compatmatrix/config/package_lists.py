"""The shapes in which people paste a list of packages, each turned into requirement lines."""

import re
from collections.abc import Iterator

import msgspec

from compatmatrix.config.requirements import logical_lines

_NAME = r"(?P<name>[A-Za-z0-9_][\w.-]*)"
_VERSION = r"(?P<version>\d[\w.!+-]*)"
_ROWS = (
    # `pip list`, `uv pip list`, `conda list` and `poetry show`.
    re.compile(rf"{_NAME}\s+{_VERSION}(\s.*)?"),
    # `conda list --export` and `conda env export`.
    re.compile(rf"{_NAME}={_VERSION}(?:=\S+)?"),
)
# A column that holds an absolute path.
_PLACE = re.compile(r" ((?:/|[A-Za-z]:\\).*?)(?= /| [A-Za-z]:\\|$)")
_DECORATION = re.compile(
    r"(`{3,}|~{3,})\w*"  # A Markdown fence.
    r"|[-\s]+"  # The rule under a table's heading.
    r"|Package\s+Version\b.*"
    r"|Using Python \S+ environment at.*"  # uv's standard error, often saved with the pins.
)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_QUOTE_OR_BULLET = re.compile(r"^(>\s*)*([-*]\s+)?")


class _Listed(msgspec.Struct):
    """One package, with the fields that `pip list --format=json` gives it."""

    name: str
    version: str
    editable_project_location: str | None = None

    def requirement(self) -> str:
        """Return a pin, except for the user's own project: an index could only have a namesake."""
        if self.editable_project_location:
            return f"{self.name} @ {self.editable_project_location}"
        return f"{self.name}=={self.version}"


def requirement_lines(text: str) -> Iterator[tuple[int, str]]:
    """Yield each line with its number, and spell the row of a table as `name==version`.

    Headings, rules and fences are dropped. Any other line is passed on for the caller to judge.
    """
    for number, line in logical_lines(_COLOUR.sub("", text)):
        if line.startswith("[{"):
            for pin in _json_pins(line):
                yield number, pin
            continue
        line = " ".join(_QUOTE_OR_BULLET.sub("", line).split())
        if line and not _DECORATION.fullmatch(line):
            yield number, _row_as_pin(line)


def _row_as_pin(line: str) -> str:
    for row in _ROWS:
        if found := row.fullmatch(line):
            place = _PLACE.match(line, found.end("version"))
            # `pip list -v` says where every package is. Any other place is an editable project.
            folder = None
            if place and not re.search("(site|dist)-packages", place[1]):
                folder = place[1]
            return _Listed(found["name"], found["version"], folder).requirement()
    return line


def _json_pins(line: str) -> list[str]:
    try:
        packages = msgspec.json.decode(line, type=list[_Listed])
    except msgspec.DecodeError:
        return [line]
    return [package.requirement() for package in packages]
