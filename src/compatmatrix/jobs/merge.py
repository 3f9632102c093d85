"""The `merge` job: join the bundles of shards into one recorded run."""

import contextlib
import functools
import os
import shutil
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from compatmatrix.errors import NoVerdictError
from compatmatrix.history.bundle import open_bundle
from compatmatrix.history.bundled_artifacts import Origin, brought_folder, find_brought
from compatmatrix.history.merge import Part, merge
from compatmatrix.history.store import STATE_FOLDER, RunFolder
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.jobs.run_files import RunFiles
from compatmatrix.redaction import Redactor
from compatmatrix.results.record import Run, planned


def merge_bundles(invocation: Invocation, places: Sequence[Path], files: RunFiles) -> Run:
    """Merge the bundles that `places` names. Each place is a bundle, or a folder of them."""
    store = invocation.runs()
    paths = _bundles(places, files.checked_paths())
    with contextlib.ExitStack() as stack:
        shards = [stack.enter_context(open_bundle(path, with_artifacts=True)) for path in paths]
        parts = [Part(str(path), shard.load()) for path, shard in zip(paths, shards, strict=True)]
        run = merge(parts)
        folder = store.create()
        run = replace(run, run=folder.path.name)
        _keep_artifacts(parts, shards, folder)
        _record(run, shards, folder)
    secrets = Redactor(os.environ)
    brought = Origin(functools.partial(find_brought, folder), lambda _: secrets)
    return files.write(run, folder, store, brought)


def _bundles(places: Sequence[Path], written: Sequence[Path]) -> list[Path]:
    found: list[Path] = []
    for place in places:
        if place.is_dir():
            # A recorded run may hold a zip that a failing test left.
            inside = (
                p for p in place.rglob("*.zip") if STATE_FOLDER not in p.parts and p.is_file()
            )
            found += sorted(path for path in inside if path.resolve() not in written)
        else:
            found.append(place)
    if not found:
        folders = ", ".join(map(str, places))
        raise NoVerdictError(
            f"every shard is missing: there is no .zip in {folders}; "
            "write bundles with `run --shard I/N --bundle FILE.zip`"
        )
    return found


def _keep_artifacts(parts: Sequence[Part], shards: Sequence[RunFolder], folder: RunFolder) -> None:
    """Move the shards' whole artifacts into the merged run. They do not enter the store."""
    for part, shard in zip(parts, shards, strict=True):
        for artifact in (artifact for cell in part.run.cells for artifact in cell.artifacts):
            home = brought_folder(folder, artifact)
            if not home.exists() and (source := find_brought(shard, artifact)):
                home.parent.mkdir(parents=True)
                shutil.move(source, home)


def _record(run: Run, shards: Sequence[RunFolder], folder: RunFolder) -> None:
    homes = {cell.id: shard for shard in shards for cell in shard.header().planned}
    for cell in run.cells:
        if cell.id in homes and (source := homes[cell.id].cell_folder(cell.id)).is_dir():
            shutil.copytree(source, folder.cell_folder(cell.id))
        folder.write_cell(cell)
    folder.write_header(run, [planned(cell) for cell in run.cells])
