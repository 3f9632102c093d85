"""The list of public projects, and how each one's authors run its tests."""

from pathlib import Path

import msgspec

DEFAULT_LIST = Path(__file__).with_name("projects.toml")


class Project(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A pinned sdist. compatmatrix is told nothing but the folder that it is unpacked in."""

    version: str
    kind: str
    """What the project adds to the list."""
    install: tuple[str, ...] = (".",)
    """The arguments of `uv pip install`. pytest is always added."""
    env: dict[str, str] = {}
    setup: tuple[tuple[str, ...], ...] = ()
    """Commands to run before pytest."""
    pytest: tuple[str, ...] = ("pytest",)
    """The command that runs the tests."""
    timed: tuple[str, ...] = ()
    """The ids of tests that assert on the clock, and so go either way. They are not compared."""
    preload: tuple[str, ...] = ()
    """The dependencies that `--warm` preloads."""


def read_projects(path: Path) -> dict[str, Project]:
    """Return the projects of a list by their names on the index."""
    return msgspec.toml.decode(path.read_bytes(), type=dict[str, Project])
