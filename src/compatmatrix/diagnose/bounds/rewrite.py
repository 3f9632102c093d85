"""Raising a requirement's lower bound in pyproject.toml, with no other byte changed."""

import codecs
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path

from packaging.version import Version

from compatmatrix.config.toml_file import parse_toml, table_at
from compatmatrix.diagnose.bounds.declared import Declared, lists_in
from compatmatrix.files import write_whole

_NAME_AND_EXTRAS = re.compile(r"\s*[\w.-]+(\s*\[[^\]]*\])?")
_OPERATOR = re.compile(r"[<>=!~]")


def with_floor(declared: Declared, version: str) -> str:
    """Return the requirement with that lower bound. Its caps, marker and spacing stay."""
    head, semicolon, marker = declared.text.partition(";")
    return _head_with_floor(declared, head, Version(version).public) + semicolon + marker


def _head_with_floor(declared: Declared, head: str, version: str) -> str:
    clause = declared.floor_clause
    if clause is None:
        return _with_first_clause(head, f">={version}")
    pattern = rf"{re.escape(clause.operator)}(\s*){re.escape(clause.version)}(?![\w.!+*-])"
    found = re.search(pattern, head)
    assert found is not None
    gap = found[1]
    if clause.operator in (">=", ">"):
        raised = f">={gap}{version}"
    elif clause.operator == "~=" and (alike := _as_long_as(version, clause.version)):
        raised = f"~={gap}{alike}"
    else:
        # `~=1.4` and `==1.*` are caps too, which a longer version would tighten.
        raised = f"{found[0]}{_comma_of(head)}>={gap}{version}"
    return head[: found.start()] + raised + head[found.end() :]


def _with_first_clause(head: str, clause: str) -> str:
    if first := _OPERATOR.search(head):
        return head[: first.start()] + clause + _comma_of(head) + head[first.start() :]
    name = _NAME_AND_EXTRAS.match(head)
    assert name is not None
    return name[0] + clause + head[name.end() :].replace("()", "")


def _comma_of(head: str) -> str:
    return ", " if ", " in head.rpartition("]")[2] else ","


def _as_long_as(version: str, other: str) -> str | None:
    """Return the version with as many parts as the other, if that leaves it the same version."""
    length = len(Version(other).release)
    parts = [*Version(version).release, *[0] * length][:length]
    spelt = ".".join(map(str, parts))
    return spelt if Version(spelt) == Version(version) else None


def write_requirements(pyproject: Path, corrected: Mapping[Declared, str]) -> list[Declared]:
    """Put each new text in the place of its requirement, and return those that were found."""
    if not pyproject.is_file():
        return []
    parse_toml(pyproject)  # It may have been edited during the search.
    content = pyproject.read_bytes()
    mark = codecs.BOM_UTF8 if content.startswith(codecs.BOM_UTF8) else b""
    text = content.removeprefix(mark).decode()
    written = []
    for declared, new in corrected.items():
        if edited := replaced(text, declared, new):
            text = edited
            written.append(declared)
    if written:
        target = pyproject.resolve()
        mode = target.stat().st_mode
        write_whole(target, mark + text.encode())
        target.chmod(mode)
    return written


def replaced(text: str, declared: Declared, new: str) -> str | None:
    """Return a pyproject.toml with one requirement replaced, or None if it has no such one.

    The same words may stand in a comment or another table. So each place is tried, and the parser
    says which was the right one. A library that writes TOML back would reorder some tables.
    """
    old_head = declared.text.partition(";")[0].strip()
    new_head = new.partition(";")[0].strip()
    before = _requirements(text, declared.extra)
    if declared.text not in before:
        return None
    wanted = list(before)
    wanted[before.index(declared.text)] = new
    for place in re.finditer(re.escape(old_head), text):
        edited = text[: place.start()] + new_head + text[place.end() :]
        if _requirements(edited, declared.extra) == wanted:
            return edited
    return None


def _requirements(text: str, extra: str | None) -> list[str]:
    try:
        project = table_at(tomllib.loads(text), "project")
    except tomllib.TOMLDecodeError:  # The place that was tried is a key.
        return []
    return dict(lists_in(project)).get(extra, [])
