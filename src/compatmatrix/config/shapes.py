"""Holds parsed TOML against a model's type hints, and reports every mistake, not just the first."""

import datetime
import functools
import itertools
import json
import types
import typing
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, Any, Literal

import msgspec

from compatmatrix.errors import UsageError, suggestion

REST = "rest"
"""A model's field of this name takes the keys that no other field claims."""

T = typing.TypeVar("T")
_BAD: Any = object()
_MOST_SHOWN = 50
_KINDS = {str: "a string", bool: "true or false", int: "a whole number", float: "a number"}
_KINDS |= {list: "a list", dict: "a table"}


class Check(msgspec.Struct, frozen=True):
    """In `Annotated`: a function that raises ValueError for a bad value."""

    function: Callable[[Any], object]


class Problems:
    def __init__(self) -> None:
        self.lines: list[str] = []
        self.file = ""
        self.prefix = ""
        self.dropped: set[str] = set()
        """The keys of list items that were rejected."""

    def add(self, key: str, message: str) -> None:
        place = (self.prefix + key.lstrip(".")).rstrip(".")
        self.lines.append(f"{self.file}: {place or 'top level'}: {message}")

    def check(self, key: str, function: Callable[[Any], object], value: object) -> bool:
        try:
            function(value)
        except (ValueError, UsageError) as error:
            self.add(key, str(error))
            return False
        return True

    def numbered(self, key: str, items: Iterable[T]) -> Iterator[tuple[str, T]]:
        """The items that a list kept, each with the key of its place in the file."""
        keys = (f"{key}[{number}]" for number in itertools.count())
        return zip((k for k in keys if f".{k}" not in self.dropped), items, strict=False)

    def raise_any(self) -> None:
        lines = list(dict.fromkeys(self.lines))
        if len(lines) > 1:
            shown = lines[:_MOST_SHOWN] + ["..."] * (len(lines) > _MOST_SHOWN)
            raise UsageError(f"{len(lines)} mistakes:\n  " + "\n  ".join(shown))
        if lines:
            raise UsageError(lines[0])


Model = typing.TypeVar("Model", bound=msgspec.Struct)


def read(model: type[Model], table: object, problems: Problems) -> Model:
    """The model with what was valid in `table`, so that later checks can add their findings."""
    value = _read(model, table, "", problems)
    return model() if value is _BAD else typing.cast(Model, value)


def _read(hint: Any, value: Any, key: str, problems: Problems) -> Any:
    origin, arguments = typing.get_origin(hint), typing.get_args(hint)
    if origin is Annotated:
        value = _read(arguments[0], value, key, problems)
        checks = [extra.function for extra in arguments[1:] if isinstance(extra, Check)]
        good = value is not _BAD and all(problems.check(key, c, value) for c in checks)
        return value if good else _BAD
    if origin in (types.UnionType, typing.Union):
        fitting = (option for option in arguments if _toml_type(option) is type(value))
        return _read(next(fitting, arguments[0]), value, key, problems)
    wanted = _toml_type(hint)
    if wanted is str and isinstance(value, datetime.date):
        value = value.isoformat()
    if wanted is list and _toml_type(arguments[0]) is list and _is_flat(value):
        problems.add(key, f"is a list of lists; for one, write {json.dumps([value])}")
        return _BAD
    if wanted is list and not isinstance(value, list):
        item = _read(arguments[0], value, key, problems)
        return _BAD if item is _BAD else (item,)
    fits = type(value) is wanted
    if not fits:
        problems.add(key, _wrong_type(wanted, value))
    elif wanted is str and "\0" in value:
        problems.add(key, "has a NUL character; remove it")
    elif origin is Literal and value not in arguments:
        problems.add(key, f"{value!r} is not allowed; {suggestion(value, arguments)}")
    elif origin is tuple:
        items = [_read(arguments[0], v, f"{key}[{n}]", problems) for n, v in enumerate(value)]
        problems.dropped |= {f"{key}[{n}]" for n, item in enumerate(items) if item is _BAD}
        return tuple(item for item in items if item is not _BAD)
    elif origin is dict:
        entries = {
            _read(arguments[0], k, f"{key}.{k}", problems): _read(
                arguments[1], v, f"{key}.{k}", problems
            )
            for k, v in value.items()
        }
        return {k: v for k, v in entries.items() if k is not _BAD and v is not _BAD}
    elif wanted is dict:
        return _read_model(hint, value, key, problems)
    else:
        return value
    return _BAD


def _read_model(model: Any, table: dict[str, Any], key: str, problems: Problems) -> Any:
    fields = _fields(model)
    found: dict[str, Any] = {}
    rest: dict[str, Any] = {}
    meant = set()
    for name, value in table.items():
        if name in fields and name != REST:
            found[fields[name].name] = _read(fields[name].type, value, f"{key}.{name}", problems)
        elif REST in fields and name.replace("_", "-") not in fields:
            rest[name] = value
        else:
            advice = suggestion(name, fields, "keys here")
            meant |= {field for field in fields if f"mean {field!r}" in advice}
            problems.add(f"{key}.{name}", f"unknown key; {advice}")
    if REST in fields:
        found[REST] = _read(fields[REST].type, rest, key, problems)
    good = {name: value for name, value in found.items() if value is not _BAD}
    missing = [field for field in fields.values() if field.required and field.name not in good]
    for field in missing:
        if field.name not in found and field.encode_name not in meant:
            problems.add(f"{key}.{field.encode_name}", "is missing; add it")
    return _BAD if missing else model(**good)


def _is_flat(value: object) -> bool:
    """["npm", "ci"] could be one command or two."""
    return isinstance(value, list) and len(value) > 1 and all(type(v) is str for v in value)


@functools.cache
def _fields(model: Any) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(model)}


def _toml_type(hint: Any) -> type:
    origin = typing.get_origin(hint) or hint
    if origin is Annotated:
        return _toml_type(typing.get_args(hint)[0])
    if origin is Literal:
        return str
    if isinstance(origin, type) and issubclass(origin, msgspec.Struct):
        return dict
    return list if origin is tuple else typing.cast(type, origin)


def _wrong_type(wanted: type, value: object) -> str:
    if wanted is str and isinstance(value, bool):
        return f'write it in quotes, as "{str(value).lower()}"'
    if wanted is str and isinstance(value, float):
        return f"{value} is an unquoted number, and TOML reads 3.10 as 3.1; write it in quotes"
    if wanted is str and isinstance(value, int):
        return f'{value} is an unquoted number; write it in quotes, as "{value}"'
    return f"write {_KINDS[wanted]} here, not {_KINDS.get(type(value), 'a date')}"
