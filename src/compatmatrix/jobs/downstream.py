"""The `downstream` job: find the dependents that the working tree would break."""

import os
from pathlib import Path

import msgspec
from packaging.version import InvalidVersion, Version

from compatmatrix.config import values
from compatmatrix.downstream.answer import Downstream, overall_status
from compatmatrix.downstream.isolation import Isolation
from compatmatrix.downstream.origins import read_origin
from compatmatrix.downstream.relay import Relay
from compatmatrix.downstream.supervisor import Supervisor
from compatmatrix.downstream.upstream import (
    OwnProject,
    nearest_package,
    project_of_matrix,
    release_to_compare,
)
from compatmatrix.downstream.worker_process import Observer
from compatmatrix.errors import UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.processes.interrupts import interruptible
from compatmatrix.scaffold.first_axes import HOST
from compatmatrix.shared.discovery import find_matrix_file


class DownstreamOptions(msgspec.Struct, frozen=True, kw_only=True):
    """The options of `compatmatrix downstream`, whose --help says what each does."""

    projects: tuple[str, ...]
    against: str | None = None
    python: str | None = None
    matrix: str | None = None


def downstream(
    invocation: Invocation, options: DownstreamOptions, observer: Observer
) -> Downstream:
    _check(options)
    against = None if options.against is None else _version(options.against)
    origins = {given: read_origin(given) for given in options.projects}
    project = _own_project(invocation, options.matrix)
    with Engine(project.root, cancel=invocation.cancel) as engine, interruptible(engine.cancel):
        tree = engine.packages.wheels(project.spec(options.python or HOST))[0]
        releases = engine.resolver.releases(project.index_options)
        release = release_to_compare(releases, tree.name, against)
        observer.note(f"{tree.name}: the release {release} against the tree ({tree.version})")
        uv = engine.indexes.uv(project.index_options)
        with Relay(uv) as relay:
            isolation = Isolation(uv, relay, engine.cache.path)
            supervisor = Supervisor(engine, project, release, isolation, observer)
            dependents = [
                supervisor.test(given, origin, options.python) for given, origin in origins.items()
            ]
    return Downstream(
        status=overall_status(dependents),
        project=tree.name,
        version=tree.version,
        against=release,
        downstream=dependents,
    )


def _check(options: DownstreamOptions) -> None:
    if not options.projects:
        raise UsageError("name at least one project that depends on yours")
    if options.python is not None:
        try:
            values.python_version(options.python)
        except ValueError as error:
            raise UsageError(f"--python: {error}") from None


def _version(text: str) -> Version:
    try:
        return Version(text)
    except InvalidVersion:
        raise UsageError(f"--against takes one version, such as 2.0.1, not {text!r}") from None


def _own_project(invocation: Invocation, matrix: str | None) -> OwnProject:
    """Return the matrix file's project, or without such a file the one that the user is in."""
    start = invocation.config_path or "."
    if not os.path.isdir(start) or find_matrix_file(start) or matrix is not None:
        return project_of_matrix(invocation.config(), matrix)
    return OwnProject(nearest_package(Path(start)))
