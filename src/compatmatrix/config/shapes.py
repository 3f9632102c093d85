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

from compatmatrix.config.commands import as_lists
from compatmatrix.errors import UsageError, suggestion
from compatmatrix.words import shortened

REST = "rest"
"""A model's field of this name takes the keys that no other field claims."""

T = typing.TypeVar("T")
_BAD: Any = object()
"""Stands for a value whose mistake has been reported."""
_MOST_SHOWN = 50
_KINDS = {
    str: "a string",
    bool: "true or false",
    int: "a whole number",
    float: "a number",
    list: "a list",
    dict: "a table",
}


class Check(msgspec.Struct, frozen=True):
    """A check to put in `Annotated`. Its function raises ValueError for a bad value."""

    function: Callable[[Any], object]


class Problems:
    """The mistakes found so far. A new one is placed in `file`, under the key `prefix`."""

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
        """Say whether `function` accepts the value, and record its complaint if it does not."""
        try:
            function(value)
        except (ValueError, UsageError) as error:
            self.add(key, str(error))
            return False
        return True

    def numbered(self, key: str, items: Iterable[T]) -> Iterator[tuple[str, T]]:
        """Return the items that a list kept, each with the key of its place in the file."""
        places = (f"{key}[{number}]" for number in itertools.count())
        kept = (place for place in places if f".{place}" not in self.dropped)
        return zip(kept, items, strict=False)

    def raise_any(self) -> None:
        lines = list(dict.fromkeys(self.lines))
        if len(lines) > 1:
            shown = shortened(lines, _MOST_SHOWN)
            raise UsageError(f"{len(lines)} mistakes:\n  " + "\n  ".join(shown))
        if lines:
            raise UsageError(lines[0])


Model = typing.TypeVar("Model", bound=msgspec.Struct)


def read(model: type[Model], table: object, problems: Problems) -> Model:
    """Return a model of what is valid in `table`, so that later checks can add their findings."""
    value = _read(model, table, "", problems)
    return model() if value is _BAD else typing.cast(Model, value)


def _read(hint: Any, value: Any, key: str, problems: Problems) -> Any:
    """Return the value as the type `hint`, or report its mistake and return _BAD."""
    origin = typing.get_origin(hint)
    arguments = typing.get_args(hint)
    if origin is Annotated:
        return _read_checked(arguments, value, key, problems)
    if origin in (types.UnionType, typing.Union):
        fitting = (option for option in arguments if _toml_type(option) is type(value))
        return _read(next(fitting, arguments[0]), value, key, problems)
    wanted = _toml_type(hint)
    if wanted is list:
        return _read_list(arguments[0], value, key, problems)
    if wanted is str and isinstance(value, datetime.date):
        value = value.isoformat()
    if mistake := _mistake_in(value, hint):
        problems.add(key, mistake)
        return _BAD
    if origin is dict:
        name_hint, value_hint = arguments
        return _read_table(name_hint, value_hint, value, key, problems)
    if wanted is dict:
        return _read_model(hint, value, key, problems)
    return value


def _mistake_in(value: Any, hint: Any) -> str | None:
    wanted = _toml_type(hint)
    if type(value) is not wanted:
        return _wrong_type(wanted, value)
    if isinstance(value, str) and "\0" in value:
        return "has a NUL character; remove it"
    allowed = typing.get_args(hint)
    if typing.get_origin(hint) is Literal and value not in allowed:
        return f"{value!r} is not allowed; {suggestion(str(value), allowed)}"
    return None


def _read_checked(annotated: tuple[Any, ...], value: Any, key: str, problems: Problems) -> Any:
    hint, *extras = annotated
    value = _read(hint, value, key, problems)
    if value is _BAD:
        return _BAD
    for extra in extras:
        if isinstance(extra, Check) and not problems.check(key, extra.function, value):
            return _BAD
    return value


def _read_list(item_hint: Any, value: Any, key: str, problems: Problems) -> Any:
    """Return the valid items as a tuple. A lone value stands for a list of one."""
    if _toml_type(item_hint) is list and _is_flat(value):
        if " " in value[0]:
            problems.add(key, f"there is no shell; write it as {as_lists(value)}")
        else:
            problems.add(key, f"is a list of lists; for one, write {json.dumps([value])}")
        return _BAD
    if not isinstance(value, list):
        item = _read(item_hint, value, key, problems)
        return _BAD if item is _BAD else (item,)
    items = []
    for number, written in enumerate(value):
        place = f"{key}[{number}]"
        item = _read(item_hint, written, place, problems)
        if item is _BAD:
            problems.dropped.add(place)
        else:
            items.append(item)
    return tuple(items)


def _read_table(
    name_hint: Any, value_hint: Any, table: dict[str, Any], key: str, problems: Problems
) -> dict[str, Any]:
    """Return the valid entries of a table whose names the user chooses."""
    entries = {}
    for written_name, written_value in table.items():
        place = f"{key}.{written_name}"
        name = _read(name_hint, written_name, place, problems)
        value = _read(value_hint, written_value, place, problems)
        if name is not _BAD and value is not _BAD:
            entries[name] = value
    return entries


def _read_model(model: Any, table: dict[str, Any], key: str, problems: Problems) -> Any:
    fields = _fields(model)
    found: dict[str, Any] = {}
    rest: dict[str, Any] = {}
    misspelt = set()  # Such a field is not reported as missing too.
    for name, value in table.items():
        if name in fields and name != REST:
            field = fields[name]
            found[field.name] = _read(field.type, value, f"{key}.{name}", problems)
        elif REST in fields and name.replace("_", "-") not in fields:
            rest[name] = value
        else:
            advice = suggestion(name, fields, "keys here")
            misspelt |= {known for known in fields if f"mean {known!r}" in advice}
            problems.add(f"{key}.{name}", f"unknown key; {advice}")
    if REST in fields:
        found[REST] = _read(fields[REST].type, rest, key, problems)
    good = {name: value for name, value in found.items() if value is not _BAD}
    missing = [field for field in fields.values() if field.required and field.name not in good]
    for field in missing:
        if field.name not in found and field.encode_name not in misspelt:
            problems.add(f"{key}.{field.encode_name}", "is missing; add it")
    return _BAD if missing else model(**good)


def _is_flat(value: object) -> bool:
    """Say whether this is a list like ["npm", "ci"], which could be one command or two."""
    return isinstance(value, list) and len(value) > 1 and all(type(v) is str for v in value)


@functools.cache
def _fields(model: Any) -> dict[str, msgspec.structs.FieldInfo]:
    return {field.encode_name: field for field in msgspec.structs.fields(model)}


def _toml_type(hint: Any) -> type:
    """Return the type that tomllib gives a value which fits the hint."""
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
