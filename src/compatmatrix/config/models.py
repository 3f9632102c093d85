"""The matrix file and the registry, as users write them. docs/matrix-file.md explains each key."""

from typing import Annotated, Literal

import msgspec
from msgspec import field

from compatmatrix.config import values
from compatmatrix.config.commands import check_command, check_program
from compatmatrix.config.python_arguments import check_python_arguments
from compatmatrix.config.shapes import Check


def _positive(number: int) -> None:
    if number < 1:
        raise ValueError("must be 1 or more")


Name = Annotated[str, Check(values.name)]
VariableName = Annotated[str, Check(values.variable_name)]
Conditions = tuple[Annotated[str, Check(values.condition)], ...]
Requirements = tuple[Annotated[str, Check(values.requirement)], ...]
AsOf = Annotated[str, Check(values.as_of)]
Duration = Annotated[str | int | float, Check(values.seconds)]
Setup = tuple[Annotated[tuple[str, ...], Check(check_program)], ...]
Commands = tuple[Annotated[tuple[str, ...], Check(check_command)], ...]
PythonArguments = Annotated[tuple[str, ...], Check(check_python_arguments)]
Modules = tuple[Annotated[str, Check(values.module_name)], ...]
Strategy = Literal["full", "pairwise", "extremes"]
Resolution = Literal["highest", "lowest", "lowest-direct"]
Prerelease = Literal["disallow", "allow", "if-necessary", "explicit", "if-necessary-or-explicit"]
Pick = Literal["all", "each-minor", "each-major", "oldest", "newest", "ends"]


class Table(msgspec.Struct, frozen=True, rename="kebab"):
    pass


class Package(Table, frozen=True):
    dist: Requirements = ()
    provides: tuple[Name, ...] = ()


class Build(Table, frozen=True):
    label: Name
    requirement: Annotated[str, Check(values.requirement)]


class AxisTable(Table, frozen=True):
    range: Annotated[str, Check(values.specifier)] | None = None
    pick: Pick | None = None
    last: Annotated[int, Check(_positive)] | None = None
    values: tuple[str, ...] = ()
    env: VariableName | None = None


class Changes(Table, frozen=True):
    """What a rule or an explicit cell may alter."""

    deps: tuple[str, ...] = ()
    groups: tuple[Name, ...] = ()
    force: Requirements = ()
    as_of: AsOf | None = None
    resolution: Resolution | None = None
    prerelease: Prerelease | None = None
    env: dict[VariableName, str] = field(default_factory=dict)
    tests: tuple[str, ...] = ()
    pytest_args: tuple[str, ...] = ()
    python_args: PythonArguments = ()
    preload: Modules = ()
    setup: Setup = ()
    commands: Commands = ()
    allow_failure: bool = False
    reason: str = ""


class Rule(Changes, frozen=True, kw_only=True):
    when: Conditions
    exclude: bool = False


class ExplicitCell(Changes, frozen=True):
    label: Name | None = None
    rest: dict[Name, str | Build] = field(default_factory=dict)


class Matrix(Table, frozen=True):
    tests: tuple[str, ...] = ()
    consumes: Name | None = None
    pytest_args: tuple[str, ...] = ()
    python_args: PythonArguments = ()
    preload: Modules = ()
    deps: tuple[str, ...] = ()
    groups: tuple[Name, ...] = ()
    project: str | None = None
    as_of: AsOf | None = None
    resolution: Resolution | None = None
    prerelease: Prerelease | None = None
    strategy: Strategy = "full"
    conflicts: Literal["fail", "allow"] = "fail"
    hashes: bool = False
    timeout: Duration = "2h"
    test_timeout: Duration = "10m"
    memory: Annotated[str, Check(values.size)] | None = None
    env: dict[VariableName, str] = field(default_factory=dict)
    pass_env: tuple[Annotated[str, Check(values.variable_glob)], ...] = ()
    setup: Setup = ()
    commands: Commands = ()
    inputs: tuple[str, ...] = ()
    index_url: str | None = None
    extra_index_urls: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    axes: dict[Name, tuple[str | Build, ...] | AxisTable] = field(default_factory=dict)
    cells: tuple[ExplicitCell, ...] = ()
    rules: tuple[Rule, ...] = ()


class MatrixFile(Table, frozen=True):
    default: tuple[str, ...] = ()
    known_bugs: tuple[str, ...] | None = None
    packages: dict[Name, Package] = field(default_factory=dict)
    matrix: dict[Name, Matrix] = field(default_factory=dict)


class Bug(Table, frozen=True, omit_defaults=True):
    title: str = ""
    url: Annotated[str, Check(values.link)] | None = None
    unreported: bool = False
    when: Conditions = ()
    error: Annotated[str, Check(values.pattern)] | None = None
    tests: tuple[str, ...] = ()
    stage: str | None = None
    action: Literal["expect", "skip"] = "expect"
    workaround: str | None = None
    kind: Literal["unsupported", "error", "crash", "wrong"] | None = None


class RegistryFile(Table, frozen=True):
    bugs: dict[Name, Bug] = field(default_factory=dict)
