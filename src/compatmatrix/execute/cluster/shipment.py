"""How files travel between the client and a worker."""

import os
import stat
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

import msgspec

BATCH_BYTES = 8 * 2**20

Name = tuple[str, ...]
"""The parts of a path, less its anchor."""


class Piece(msgspec.Struct, frozen=True):
    name: Name
    offset: int
    data: bytes
    executable: bool
    modified: int
    is_folder: bool = False


def name_of(path: Path) -> Name:
    return path.parts[1:] if path.anchor else path.parts


def read_batches(files: Mapping[Name, Path], with_folders: bool = False) -> Iterator[list[Piece]]:
    """Yield the files in batches, so that no machine ever holds a large file whole.

    `with_folders` has the folders among them made too, even if they are empty.
    """
    batch: list[Piece] = []
    size = 0
    for name, path in files.items():
        if with_folders and path.is_dir():
            batch.append(Piece(name, 0, b"", executable=False, modified=0, is_folder=True))
        for piece in _pieces(name, path):
            batch.append(piece)
            size += len(piece.data)
            if size >= BATCH_BYTES:
                yield batch
                batch = []
                size = 0
    if batch:
        yield batch


def write_batch(batch: Iterable[Piece], folder: Path) -> None:
    for piece in batch:
        path = folder.joinpath(*piece.name)
        if piece.is_folder:
            path.mkdir(parents=True, exist_ok=True)
            continue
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
