"""A cell, and what its environment needs."""

from collections.abc import Iterable

import msgspec

from compatmatrix.config.requirements import Local
from compatmatrix.shared.conditions import seen_by_consumer


class AxisPackage(msgspec.Struct, frozen=True, order=True):
    """One axis package, which the cell must have at the version on its label."""

    dist: str
    specifier: str = ""
    extras: tuple[str, ...] = ()
    url: str = ""
    pre: bool = False

    @property
    def floats(self) -> bool:
        """Whether the index has a say in the version."""
        if self.url:
            return False
        return not self.specifier.startswith("==") or "*" in self.specifier or "," in self.specifier

    def requirement(self) -> str:
        extras = f"[{','.join(self.extras)}]" if self.extras else ""
        if self.url:
            return f"{self.dist}{extras} @ {self.url}"
        return f"{self.dist}{extras}{self.specifier}"


class EnvironmentSpec(msgspec.Struct, frozen=True):
    """All that decides a lock. Cells with equal needs share a lock and an environment."""

    python: str
    axis_packages: tuple[AxisPackage, ...] = ()
    requirements: tuple[str, ...] = ()
    constraints: tuple[str, ...] = ()
    force: tuple[str, ...] = ()
    excludes: tuple[str, ...] = ()
    provided: tuple[tuple[str, str], ...] = ()
    """Pairs of an excluded name and the distribution that is installed in its place."""
    locals: tuple[Local, ...] = ()
    as_of: str | None = None
    hashes: bool = False
    index_options: tuple[tuple[str, str], ...] = ()
    """Where packages come from, as options of `uv pip`."""
    resolution: str | None = None
    prerelease: str | None = None
    """These two are uv's options of the same names. None leaves them to uv's own settings."""


class Cell(msgspec.Struct, frozen=True):
    """One combination of a matrix's values, with its rules applied."""

    id: str
    matrix: str
    axes: dict[str, str]
    """The labels, as the matrix file spells them."""
    variables: dict[str, str]
    """The axes that install nothing."""
    facts: dict[str, str]
    """The names and values that the conditions of rules are held against."""
    lock_name: str
    spec: EnvironmentSpec
    tests: tuple[str, ...]
    env: dict[str, str]
    setup: tuple[tuple[str, ...], ...]
    allow_failure: bool
    reasons: tuple[str, ...]
    pytest_args: tuple[str, ...] = ()
    python_args: tuple[str, ...] = ()
    producer: "Cell | None" = None
    """The cell whose artifacts it consumes. A cell that has one is a pair."""
    commands: tuple[tuple[str, ...], ...] = ()
    preload: tuple[str, ...] = ()

    @property
    def has_pytest(self) -> bool:
        """With `commands` and no `tests`, pytest is neither installed nor run."""
        return bool(self.tests) or not self.commands

    @property
    def producer_id(self) -> str | None:
        return self.producer.id if self.producer else None

    @property
    def producer_axes(self) -> dict[str, str]:
        """The labels of its producer and of that one's producers, as in `export.numpy`."""
        if self.producer is None:
            return {}
        return seen_by_consumer(self.producer.matrix, self.producer.all_axes)

    @property
    def all_axes(self) -> dict[str, str]:
        return self.axes | self.producer_axes

    @property
    def first_producer(self) -> "Cell":
        """The cell at the start of its chain of producers, which is itself if it is no pair."""
        return self.producer.first_producer if self.producer else self


def with_producers(cells: Iterable[Cell]) -> list[Cell]:
    """Return the cells, and the producers that they need. Each producer precedes its consumers."""
    by_id: dict[str, Cell] = {}
    listed = list(cells)
    if producers := {cell.producer.id: cell.producer for cell in listed if cell.producer}:
        by_id = {cell.id: cell for cell in with_producers(producers.values())}
    return list((by_id | {cell.id: cell for cell in listed}).values())
