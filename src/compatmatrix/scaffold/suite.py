"""How a project runs its own tests, in the terms of a matrix."""

import msgspec


class Offered(msgspec.Struct, frozen=True):
    """The extras and groups that a project declares, by their normalised names."""

    extras: dict[str, list[str]]
    groups: dict[str, list[str]]
    default_groups: list[str]
    """The groups that `uv run` installs without being asked."""


class Suite(msgspec.Struct):
    """What a project's files say about its tests. Each reader fills in what its file holds."""

    source: str = ""
    """Where it was read, for the user. It is empty if the project says nothing."""
    extras: list[str] = []
    groups: list[str] = []
    deps: list[str] = []
    env: dict[str, str] = {}
    pass_env: list[str] = []
    setup: list[list[str]] = []
    tests: list[str] = []
    pytest_args: list[str] = []
    python_args: list[str] = []
    runs_pytest: bool = False
    other_runners: list[list[str]] = []
    """The commands that run the tests, where the project does not call pytest itself."""
    may_need_more: bool = False
    """Whether the project installs packages in a way that could not be read in full."""
    finds_own_tests: bool = False
    """Whether pytest needs no paths."""
    not_carried: list[str] = []

    @property
    def names_packages(self) -> bool:
        return bool(self.extras or self.groups or self.deps)
