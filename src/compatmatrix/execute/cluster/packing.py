"""A job as a worker must see it, and the files that must travel with it.

A worker keeps each file under its absolute path on the client, below a folder of its own, so
every relative path between the matrix file, the tests and the project still holds.
"""

import os
from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from compatmatrix.builds.wheels import Wheel
from compatmatrix.config.requirements import Local
from compatmatrix.config.uv_project import workspace_root
from compatmatrix.execute.cluster.shipment import Name, name_of
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob
from compatmatrix.files import relative_path
from compatmatrix.indexes.index_options import SOURCES_OF, index_in
from compatmatrix.once import Once
from compatmatrix.plan.cells import Cell, EnvironmentSpec
from compatmatrix.shared.test_ids import TestId


def pack(job: CellJob, engine: Engine, listings: Once) -> tuple[CellJob, dict[Name, Path]]:
    """Return the job without any path that holds only on this machine, and the files it needs."""
    root = engine.root
    uv = engine.indexes.uv(job.cell.spec.index_options)
    link_folders = [_relative(index.path, root) for index in uv.index.find_links if index.path]
    wheels = engine.packages.wheels(job.cell.spec, job.lock)
    spec = _portable_spec(job.cell.spec, link_folders, wheels, root)
    places = [
        *link_folders,
        *(wheel.local.path for wheel in wheels),
        *(local.path for local in spec.locals),
        *(_relative(path, root) for path in _files_for_uv(job, engine)),
    ]
    files = _list_files(job, places, engine, listings)
    return _portable_job(job, spec, root), files


def _portable_job(job: CellJob, spec: EnvironmentSpec, root: Path) -> CellJob:
    cell = replace(
        job.cell,
        spec=spec,
        tests=_portable_places(job.cell.tests, root),
        producer=_labels_only(job.cell.producer),
    )
    env = dict(job.env)
    if "PYTHONPATH" in env:
        folders = env["PYTHONPATH"].split(os.pathsep)
        env["PYTHONPATH"] = os.pathsep.join(_portable_places(folders, root))
    return replace(
        job,
        cell=cell,
        env=env,
        inputs=_portable_places(job.inputs, root),
        counted_if_read=_portable_places(job.counted_if_read, root),
    )


def _labels_only(producer: Cell | None) -> Cell | None:
    """Return a producer without its paths and variables, since a pair's result only names it."""
    if producer is None:
        return None
    return Cell(
        id=producer.id,
        matrix=producer.matrix,
        axes=producer.axes,
        variables={},
        facts={},
        lock_name=producer.lock_name,
        spec=EnvironmentSpec(producer.spec.python),
        tests=(),
        env={},
        setup=(),
        allow_failure=False,
        reasons=(),
        producer=_labels_only(producer.producer),
    )


def _portable_spec(
    spec: EnvironmentSpec, link_folders: list[str], wheels: Iterable[Wheel], root: Path
) -> EnvironmentSpec:
    options = []
    for flag, value in spec.index_options:
        names_a_folder = flag == "--find-links" and "://" not in value
        if not names_a_folder:
            options.append((flag, value))
    options.extend(("--find-links", folder) for folder in link_folders)
    local_packages = []
    for wheel in wheels:
        options.append((SOURCES_OF, wheel.local.path))
        local_packages.append(_portable_local(wheel, root))
    return replace(spec, locals=tuple(local_packages), index_options=tuple(options))


def _portable_local(wheel: Wheel, root: Path) -> Local:
    """Return what the worker should install: a pure wheel as it is, or else its source.

    A wheel that is already built needs no git history, from which a version often comes. Compiled
    code is built again, against the worker's own libraries.
    """
    if wheel.path.stem.endswith("-any"):
        return Local(_relative(wheel.path, root), wheel.local.extras)
    return wheel.local


def _portable_places(places: Iterable[str], root: Path) -> tuple[str, ...]:
    """Return the paths or test ids, with each absolute one made relative."""
    portable = []
    for place in places:
        test_id = TestId.parse(place)
        if os.path.isabs(test_id.path):
            place = str(test_id.with_path(_relative(test_id.path, root)))
        portable.append(place)
    return tuple(portable)


def _relative(place: str | Path, root: Path) -> str:
    return relative_path(root / place, root)


def _list_files(
    job: CellJob, places: list[str], engine: Engine, listings: Once
) -> dict[Name, Path]:
    """Return the cell's own sources, and every file in `places`."""
    scans = [engine.cell_sources.of(job)]
    for place in places:
        scans.append(engine.scanner.scan(Path(os.path.normpath(engine.root / place))))

    def listing() -> dict[Name, Path]:
        paths = sorted({path for scan in scans for path in scan.stamps})
        return {name_of(path): path for path in map(Path, paths)}

    # One listing serves all the cells that wait for a worker, of which there may be a thousand.
    return listings.get(("shipment", *map(id, scans)), listing)


def _files_for_uv(job: CellJob, engine: Engine) -> list[Path]:
    """Return the files of the project's uv settings and workspace, and the folders they name."""
    spec = job.cell.spec
    uv = engine.indexes.uv(spec.index_options)
    own = engine.packages.in_lock(spec, job.lock)
    sourced = [index_in(table) for table in own.indexes.values() if "url" in table]
    flat = [index.path for index in (*uv.index.indexes, *sourced) if index.flat]
    folders = [Path(os.path.normpath(engine.root / wheel.local.path)) for wheel in own.wheels]
    workspaces = [workspace_root(folder) / "pyproject.toml" for folder in folders]
    return [path for path in (uv.project.file, *workspaces, *flat) if path and path.exists()]
