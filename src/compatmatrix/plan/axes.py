"""Axis values, and which releases a range stands for."""

import itertools
from collections.abc import Callable, Iterable

import msgspec
from packaging.version import Version

from compatmatrix.config.models import Build, Pick


class Exact(msgspec.Struct, frozen=True):
    """A release that a range picked. Unlike the written "2.0", it is not a prefix."""

    label: str


Value = str | Build | Exact


class Question(msgspec.Struct, frozen=True):
    """Something that only the index can answer, and that is locked once it has."""

    dist: str
    specifier: str
    pick: Pick
    last: int | None = None
    python: str | None = None
    pre: bool = False

    def __str__(self) -> str:
        extra = [f"last {self.last}"] if self.last else []
        extra += [f"for Python {self.python}"] if self.python else []
        return ", ".join([f"{self.dist}{self.specifier}", self.pick, *extra])


Ask = Callable[[Question], tuple[str, ...]]


def label_of(value: Value) -> str:
    return value if isinstance(value, str) else value.label


def pick(versions: Iterable[Version], how: Pick, last: int | None) -> list[Version]:
    ordered = sorted(set(versions))
    if how in ("each-minor", "each-major"):
        parts = 2 if how == "each-minor" else 1
        series = itertools.groupby(ordered, lambda v: (v.epoch, v.major, v.minor)[: parts + 1])
        ordered = [max(group) for _, group in series]
    elif how != "all":
        ends = {"oldest": ordered[:1], "newest": ordered[-1:], "ends": ordered[:1] + ordered[-1:]}
        ordered = sorted(set(ends[how]))
    return ordered[-last:] if last else ordered


def oldest_first(values: Iterable[Value]) -> list[Value]:
    """Values that name no release (latest, a specifier, a build) follow those that do."""

    def age(value: Value) -> tuple[int, Version]:
        try:
            return 1, Version(label_of(value))
        except ValueError:
            return (0 if value == "none" else 2), Version("0")

    return sorted(values, key=age)
