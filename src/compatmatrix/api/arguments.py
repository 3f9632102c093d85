"""Checks a program's arguments, as argparse checks those of the command line."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TypeVar

import msgspec

from compatmatrix.errors import UsageError
from compatmatrix.plan.selection import Selection

T = TypeVar("T")
StrPath = str | os.PathLike[str]
Names = str | Iterable[str]
"""One name, or several."""


def checked(kind: type[T], **arguments: object) -> T:
    """Return the options of a job, or name the argument whose type is wrong."""
    try:
        return msgspec.convert(arguments, kind)
    except msgspec.ValidationError as error:
        raise UsageError(f"a wrong argument: {error}".replace("`$.", "`")) from None


def as_tuple(name: str, names: Names | None) -> tuple[str, ...]:
    if names is None:
        return ()
    items = tuple(names) if isinstance(names, Iterable) and not isinstance(names, str) else (names,)
    for item in items:
        if not isinstance(item, str):
            raise UsageError(f"{name} takes a string or a list of strings, not {item!r}")
    return items


def as_selection(cells: Names | None, matrix: Names | None, where: Names | None) -> Selection:
    return Selection(as_tuple("cells", cells), as_tuple("matrix", matrix), as_tuple("where", where))


def as_text(name: str, path: StrPath | None) -> str | None:
    if path is None:
        return None
    if not isinstance(path, str | os.PathLike):
        raise UsageError(f"{name} takes a string or a path, not {path!r}")
    return os.fspath(path)


def as_texts(name: str, paths: StrPath | Iterable[StrPath]) -> tuple[str | None, ...]:
    items = paths if isinstance(paths, Iterable) and not isinstance(paths, str) else [paths]
    return tuple(as_text(name, item) for item in items)


def as_path(name: str, path: StrPath | None) -> Path | None:
    text = as_text(name, path)
    return None if text is None else Path(text)


def at_least(name: str, number: int | None, minimum: int) -> None:
    if number is not None and number < minimum:
        raise UsageError(f"{name} must be {minimum} or more, not {number}")
