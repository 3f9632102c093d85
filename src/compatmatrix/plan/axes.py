"""Axis values, and which releases a range stands for."""

import itertools
from collections.abc import Callable, Iterable

import msgspec
from packaging.version import Version

from compatmatrix.config.models import Build, Pick
from compatmatrix.plan.cells import AxisPackage
from compatmatrix.shared.pythons import parse_python


class Exact(msgspec.Struct, frozen=True):
    """A release that a range picked. Unlike the written "2.0", it is not a prefix."""

    label: str


Value = str | Build | Exact


class Question(msgspec.Struct, frozen=True):
    """A question about releases that only the index can answer. The answer is locked."""

    dist: str
    specifier: str
    pick: Pick
    last: int | None = None
    python: str | None = None
    pre: bool = False

    def __str__(self) -> str:
        parts = [f"{self.dist}{self.specifier}", self.pick]
        if self.last:
            parts.append(f"last {self.last}")
        if self.python:
            parts.append(f"for Python {self.python}")
        return ", ".join(parts)


class PythonQuestion(msgspec.Struct, frozen=True):
    """Which Python does "auto" stand for, beside these axis packages? The answer is locked."""

    packages: tuple[AxisPackage, ...]

    def __str__(self) -> str:
        requirements = [package.dist + package.specifier for package in self.packages]
        return f"python, auto, for {' and '.join(requirements) or 'no package'}"


Ask = Callable[[Question | PythonQuestion], tuple[str, ...]]
"""A function that answers a question with versions, oldest first."""


def label_of(value: Value) -> str:
    return value if isinstance(value, str) else value.label


def pick(versions: Iterable[Version], how: Pick, last: int | None) -> list[Version]:
    """Return the versions that a range's `pick` and `last` choose, oldest first."""
    picked = sorted(set(versions))
    if how == "each-minor":
        picked = _newest_of_each(picked, lambda v: (v.epoch, v.major, v.minor))
    elif how == "each-major":
        picked = _newest_of_each(picked, lambda v: (v.epoch, v.major))
    elif how == "oldest":
        picked = picked[:1]
    elif how == "newest":
        picked = picked[-1:]
    elif how == "ends" and len(picked) > 2:
        picked = [picked[0], picked[-1]]
    return picked[-last:] if last else picked


def _newest_of_each(ordered: list[Version], series: Callable[[Version], object]) -> list[Version]:
    return [max(group) for _, group in itertools.groupby(ordered, series)]


def oldest_first(values: Iterable[Value]) -> list[Value]:
    """Sort values: "none", then releases by age, then the rest (latest, a specifier, a build)."""
    return sorted(values, key=age_of)


def age_of(value: Value) -> tuple[int, Version]:
    """Return the key by which `oldest_first` sorts. Any kind of Python goes by its version."""
    if value == "none":
        return 0, Version("0")
    try:
        return 1, Version(parse_python(label_of(value)).version)
    except ValueError:
        return 2, Version("0")
