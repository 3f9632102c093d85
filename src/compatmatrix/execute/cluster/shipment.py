"""The files that travel between machines, and a job as a worker must see it.

A worker keeps each file under its absolute path on the client, below a folder of its own, so
every relative path between the matrix file, the tests and the project still holds.
"""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import msgspec
from msgspec.structs import replace

from compatmatrix.builds.wheels import Wheel
from compatmatrix.config.requirements import Local
from compatmatrix.config.uv_project import workspace_root
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob
from compatmatrix.files import relative_path
from compatmatrix.indexes.index_options import SOURCES_OF, index_in
from compatmatrix.once import Once

BATCH_BYTES = 8 * 2**20

Name = tuple[str, ...]
"""The parts of a path, less its anchor."""


class Piece(msgspec.Struct, frozen=True):
    name: Name
    offset: int
    data: bytes
    executable: bool
    modified: int


def name_of(path: Path) -> Name:
    return path.parts[bool(path.anchor) :]


def pack(job: CellJob, engine: Engine, listings: Once) -> tuple[CellJob, dict[Name, Path]]:
    """The job with no path that holds only on this machine, and the files that it needs."""
    root, spec = engine.root, job.cell.spec

    def relative(place: str | Path) -> str:
        return relative_path(root / place, root)

    def portable(place: str) -> str:
        path, mark, test = place.partition("::")
        return relative(path) + mark + test if os.path.isabs(path) else place

    uv = engine.indexes.uv(spec.index_options)
    folders = [relative(index.path) for index in uv.index.find_links if index.path]
    options = [(f, v) for f, v in spec.index_options if f != "--find-links" or "://" in v]
    options += [("--find-links", folder) for folder in folders]
    wheels = engine.packages.wheels(spec, job.lock)
    options += [(SOURCES_OF, wheel.local.path) for wheel in wheels]
    built = tuple(_portable_local(wheel, relative(wheel.path)) for wheel in wheels)
    places = [*folders, *(wheel.local.path for wheel in wheels), *(local.path for local in built)]
    places += map(relative, _files_for_uv(job, engine))
    scans = [
        engine.cell_sources.of(job),
        *(engine.scanner.scan(Path(os.path.normpath(root / p))) for p in places),
    ]

    def listing() -> dict[Name, Path]:
        paths = sorted({path for scan in scans for path in scan.stamps})
        return {name_of(path): path for path in map(Path, paths)}

    # One listing for all the cells that wait for a worker, of which there may be a thousand.
    files = listings.get(("shipment", *map(id, scans)), listing)
    spec = replace(spec, locals=built, index_options=tuple(options))
    cell = replace(job.cell, spec=spec, tests=tuple(map(portable, job.cell.tests)))
    env = dict(job.env)
    if "PYTHONPATH" in env:
        env["PYTHONPATH"] = os.pathsep.join(map(portable, env["PYTHONPATH"].split(os.pathsep)))
    job = replace(job, cell=cell, env=env, inputs=tuple(map(portable, job.inputs)))
    return job, files


def _portable_local(wheel: Wheel, path: str) -> Local:
    """A wheel that is already built needs no git history, from which a version often comes.
    Compiled code is built again, against the worker's own libraries."""
    return Local(path, wheel.local.extras) if wheel.path.stem.endswith("-any") else wheel.local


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


def read_batches(files: Mapping[Name, Path]) -> Iterator[list[Piece]]:
    """In batches, so that neither end nor the scheduler ever holds a large file whole."""
    batch: list[Piece] = []
    size = 0
    for name, path in files.items():
        for piece in _pieces(name, path):
            batch.append(piece)
            size += len(piece.data)
            if size >= BATCH_BYTES:
                yield batch
                batch, size = [], 0
    if batch:
        yield batch


def write_batch(batch: Iterable[Piece], folder: Path) -> None:
    for piece in batch:
        path = folder.joinpath(*piece.name)
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("ab" if piece.offset else "wb") as file:
            file.write(piece.data)
        if piece.executable:
            path.chmod(path.stat().st_mode | stat.S_IXUSR)
        # A build tool may go by the times of its files.
        os.utime(path, ns=(piece.modified, piece.modified))


def _pieces(name: Name, path: Path) -> Iterator[Piece]:
    # A file that has gone or cannot be read is of no use to a local run either.
    if not (path.is_file() and os.access(path, os.R_OK)):
        return
    status = path.stat()
    executable = bool(status.st_mode & stat.S_IXUSR)
    with path.open("rb") as file:
        for offset in range(0, max(1, status.st_size), BATCH_BYTES):
            yield Piece(name, offset, file.read(BATCH_BYTES), executable, status.st_mtime_ns)
