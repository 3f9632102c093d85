"""`run --shard`: this machine's part of the plan, and what `merge` needs to trust it."""

import hashlib
import os
import zipfile
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from compatmatrix.builds import sources
from compatmatrix.cache import cache_folder
from compatmatrix.config.load import Config
from compatmatrix.errors import UsageError
from compatmatrix.execute.cell_sources import PYTEST_FILES
from compatmatrix.execute.runner import Batch
from compatmatrix.files import digest, relative_path
from compatmatrix.history.bundle import open_bundle
from compatmatrix.locking.locks import Locks
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.shards import parse_shard, split
from compatmatrix.results.record import Run, Shard, planned
from compatmatrix.shared.test_ids import TestId

_LONGEST_SECONDS = 1e9


def narrow(batch: Batch, config: Config, locks: Locks, text: str, durations: Path | None) -> Batch:
    """Return the part of the batch that `text`, such as "2/3", names."""
    index, count = parse_shard(text)
    shards = split(batch.cells, count, read_durations(durations))
    cells = sorted(batch.cells, key=lambda cell: cell.id)
    ids = [cell.id for cell in cells]
    # pytest's arguments do not reach a producer that was only brought in.
    brought_in = sorted(set(ids) - batch.selected) if batch.selected else []
    parts = {
        "cells": digest(ids + brought_in),
        "settings": _settings_digest(config, cells),
        "code": _code_digest(config, cells),
        "bugs": digest(config.bugs),
        "options": digest(ascii(batch.pytest_args), batch.strict, batch.retries),
        "split": digest([sorted(cell.id for cell in shard) for shard in shards]),
    }
    whole_plan = tuple(map(planned, batch.cells))
    shard = Shard(index, count, digest(parts), whole_plan, parts, _lock_digests(locks, cells))
    return replace(batch, cells=shards[index - 1], shard=shard)


def read_durations(path: Path | None) -> dict[str, float]:
    """Return seconds by cell id, from a bundle or from what `--json` printed."""
    if path is None:
        return {}
    try:
        if zipfile.is_zipfile(path):
            with open_bundle(path) as folder:
                run = folder.load()
        else:
            run = msgspec.json.decode(path.read_bytes(), type=Run)
    except OSError as error:
        raise UsageError(f"--durations {path}: {error.strerror}") from None
    except msgspec.DecodeError as error:
        raise UsageError(
            f"--durations {path}: neither a bundle nor a run as JSON ({error}); "
            "write one with `merge --bundle` or `merge --json`"
        ) from None
    # A cell that was cut short says nothing of how long it takes.
    finished = (cell for cell in run.cells if cell.status not in ("cancelled", "error"))
    return {cell.id: cell.duration for cell in finished if 0 <= cell.duration < _LONGEST_SECONDS}


def _lock_digests(locks: Locks, cells: Sequence[Cell]) -> dict[str, str]:
    """Return a digest of each lock on disk, by its name and its inputs.

    These are kept out of the plan's digest, since a shard writes the locks that it lacks, and the
    next shard in that folder finds them. The inputs keep an outdated lock apart from its successor.
    """
    digests = {}
    for name, cell in {cell.lock_name: cell for cell in cells}.items():
        if lock := locks.stored(cell):
            digests[f"{name} {lock.inputs}"] = digest(lock.text())
    return digests


def _settings_digest(config: Config, cells: Sequence[Cell]) -> str:
    matrices = {cell.matrix: config.matrices[cell.matrix] for cell in cells}
    limits = {
        name: (matrix.timeout, matrix.test_timeout, matrix.memory, matrix.conflicts)
        for name, matrix in matrices.items()
    }
    passed_variables = [matrix.pass_env for matrix in matrices.values()]
    return digest(cells, limits, config.aliases, passed_variables)


def _code_digest(config: Config, cells: Sequence[Cell]) -> str:
    """Return a digest of the Python files, pytest's settings, and the matrices' `inputs`.

    Other files would not do: bundles, logs and reports land beside these, differently on each
    machine. The commit stands for them.
    """
    root = config.root

    def files_in(names: set[str]) -> set[Path]:
        places = sorted(Path(os.path.normpath(root / name)) for name in names)
        return set(map(Path, sources.scan(places, [cache_folder()]).stamps))

    tests = {TestId.parse(test).path for cell in cells for test in cell.tests}
    packages = {local.path for cell in cells for local in cell.spec.locals}
    inputs = {name for cell in cells for name in config.matrices[cell.matrix].inputs}
    try:
        candidates = files_in({".", *tests, *packages})
        code = {file for file in candidates if file.suffix == ".py" or file.name in PYTEST_FILES}
        code |= files_in(inputs)
    except sources.TooManyFilesError:
        return ""
    return digest(sorted((os.fsencode(relative_path(file, root)), _hash(file)) for file in code))


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
