"""A cell, and what its environment needs."""

import msgspec

from compatmatrix.config.requirements import Local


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
