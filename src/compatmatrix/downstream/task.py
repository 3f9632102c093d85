"""What the worker is told of one dependent, and what it says back. It holds no secret."""

import msgspec

from compatmatrix.downstream.answer import Dependent


class Upstream(msgspec.Struct, frozen=True, kw_only=True):
    """The user's project, which the dependent depends on."""

    name: str
    release: str
    tree_version: str
    tree_wheel: str
    """The address of the wheel that was built from the working tree."""
    tree_extras: dict[str, list[str]] = {}
    companions: dict[str, str] = {}
    """The address of each package that the tree takes from a folder or an address of its own."""
    index_sources: str = ""
    """A folder whose project ties some of the tree's requirements to their own indexes."""


class Task(msgspec.Struct, frozen=True, kw_only=True):
    dependent: Dependent
    """What is known before any of its code has run."""
    root: str
    extras: tuple[str, ...]
    upstream: Upstream
    limits: dict[str, str | int | float]
    """The matrix's keys for time and memory."""
    work: str
    logs: str
    """The folder that keeps the log of each run."""


class Doing(msgspec.Struct, frozen=True, tag=True):
    text: str


class Said(msgspec.Struct, frozen=True, tag=True):
    text: str


class Logged(msgspec.Struct, frozen=True, tag=True):
    level: int
    text: str


class Concluded(msgspec.Struct, frozen=True, tag=True):
    dependent: Dependent


Message = Doing | Said | Logged | Concluded
