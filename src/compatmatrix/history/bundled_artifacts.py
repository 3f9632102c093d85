"""Which artifacts a bundle carries, and the checks on those that one has brought.

They are in `artifacts/DIGEST/files/` of the bundle, and of a run that `merge` made of bundles.
Loading one can run code, so they stay there, outside the store, until the user trusts them.
"""

import os
import re
from collections.abc import Callable, Sequence
from pathlib import Path

import msgspec

from compatmatrix.errors import UsageError
from compatmatrix.history.artifacts import content_digest
from compatmatrix.history.store import RunFolder
from compatmatrix.redaction import Redactor
from compatmatrix.results.record import Artifact, CellResult
from compatmatrix.words import abbreviate

FOLDER = "artifacts"
UNPORTABLE = re.compile(r"[\\:\ud800-\udfff]")
"""What a name in a bundle may not have."""
_DIGEST = re.compile(r"[0-9a-f]{64}")
_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+-]{0,99}")
_DEEPEST = 90


class Origin(msgspec.Struct, frozen=True):
    """Where the artifacts of a run are, and what they must not hold."""

    find: Callable[[Artifact], Path | None]
    """Returns the folder of an artifact that is there and whole."""
    secrets_of: Callable[[CellResult], Redactor]


class Room(msgspec.Struct):
    """What a bundle can still take."""

    bytes: int
    entries: int


def brought_folder(run: RunFolder, artifact: Artifact) -> Path:
    return run.path / FOLDER / artifact.digest / "files"


def find_brought(run: RunFolder, artifact: Artifact) -> Path | None:
    """Return the folder of an artifact that came with a run, if its content has that digest."""
    folder = brought_folder(run, artifact)
    if folder.is_dir() and content_digest(folder) == artifact.digest:
        return folder
    return None


def check_names(cell: CellResult) -> None:
    """Refuse a foreign result whose digests or names, which become parts of paths, are not ours."""
    names = [name for test in cell.tests for name in test.produced]
    for artifact in cell.artifacts:
        names.append(artifact.name)
        if not _DIGEST.fullmatch(artifact.digest):
            raise UsageError(f"{cell.id}: {artifact.digest[:200]!r} is not an artifact's digest")
    for name in names:
        if not _NAME.fullmatch(name):
            raise UsageError(f"{cell.id}: {name[:200]!r} is not an artifact's name")


def choose(
    cells: Sequence[CellResult], origin: Origin, room: Room
) -> tuple[dict[str, Path], list[str]]:
    """Return the folders to carry, by digest, and a warning for each reason to leave some out.

    The artifacts of red pairs come first, since those are the ones that someone will want.
    """
    wanted = {cell.producer for cell in cells if cell.is_red}
    chosen: dict[str, Path] = {}
    left_out: dict[str, list[str]] = {}
    for cell in sorted(cells, key=lambda cell: cell.id not in wanted):
        for artifact in cell.artifacts:
            if artifact.digest in chosen:
                continue
            folder = origin.find(artifact)
            if folder is None:
                reason = "gone or damaged"
            else:
                reason = _take_room(folder, origin.secrets_of(cell), room)
            if reason:
                left_out.setdefault(reason, []).append(f"{artifact.name} of {cell.id}")
            elif folder:
                chosen[artifact.digest] = folder
    warnings = [
        f"left out of the bundle, as {reason}: the artifact {abbreviate(names, limit=5)}"
        for reason, names in left_out.items()
    ]
    return chosen, warnings


def _take_room(folder: Path, secrets: Redactor, room: Room) -> str:
    """Take the room that an artifact needs, or return why it must stay out."""
    paths = list(folder.rglob("*"))
    files = [path for path in paths if path.is_file()]
    size = sum(file.stat().st_size for file in files)
    if size > room.bytes or len(paths) > room.entries:
        return "past its limits"
    names = [path.relative_to(folder) for path in paths]
    if any(UNPORTABLE.search(name.as_posix()) or len(name.parts) > _DEEPEST for name in names):
        return "having a path that a bundle cannot hold"
    is_in_a_name = any(secrets.finds_any(os.fsencode(name)) for name in names)
    if is_in_a_name or any(map(secrets.finds_any_in, files)):
        return "holding a secret"
    room.bytes -= size
    room.entries -= len(paths)
    return ""
