"""`run --shard`: this machine's part of the plan, and what `merge` needs to trust it."""

import argparse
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
from compatmatrix.execute.runner import Options
from compatmatrix.files import digest, relative_path
from compatmatrix.history.bundle import open_bundle
from compatmatrix.locking.locks import Locks
from compatmatrix.locking.planning import Plan
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.shards import parse_shard, split
from compatmatrix.results.record import Planned, Run, Shard

_LONGEST_SECONDS = 1e9


def take_shard(
    arguments: argparse.Namespace, config: Config, locks: Locks, plan: Plan, options: Options
) -> tuple[list[Cell], Options]:
    index, count = parse_shard(arguments.shard)
    cells = sorted(plan.cells, key=lambda cell: cell.id)
    shards = split(plan.cells, count, read_durations(arguments.durations))
    matrices = {cell.matrix: config.matrices[cell.matrix] for cell in cells}
    limits = {n: (m.timeout, m.test_timeout, m.memory, m.conflicts) for n, m in matrices.items()}
    parts = {
        "cells": digest([cell.id for cell in cells]),
        "settings": digest(cells, limits, config.aliases, [m.pass_env for m in matrices.values()]),
        "code": _code(config, cells),
        "bugs": digest(config.bugs),
        "options": digest(ascii(options.pytest_args), options.strict, options.retries),
        "split": digest([sorted(cell.id for cell in shard) for shard in shards]),
    }
    planned = tuple(Planned(cell.id, cell.matrix, cell.axes) for cell in plan.cells)
    shard = Shard(index, count, digest(parts), planned, parts, _frozen_locks(locks, cells))
    return shards[index - 1], replace(options, shard=shard)


def read_durations(path: Path | None) -> dict[str, float]:
    """Seconds by cell id, from a bundle or from what `--json` printed."""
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


def _frozen_locks(locks: Locks, cells: Sequence[Cell]) -> dict[str, str]:
    """Kept out of the plan's digest, since a shard writes the locks that it lacks, and the next
    shard in that folder finds them. An outdated lock is not taken for its successor."""
    stored = {c.lock_name: locks.stored(c) for c in {c.lock_name: c for c in cells}.values()}
    return {f"{name} {lock.inputs}": digest(lock.text()) for name, lock in stored.items() if lock}


def _code(config: Config, cells: Sequence[Cell]) -> str:
    """The Python files of the tests and the project, pytest's settings, and `inputs`.

    Other files would not do: bundles, logs and reports land beside these, differently on each
    machine. The commit stands for them.
    """
    root = config.root

    def files(names: set[str]) -> set[Path]:
        places = sorted(Path(os.path.normpath(root / name)) for name in names)
        return set(map(Path, sources.scan(places, [cache_folder()]).stamps))

    named = {test.split("::")[0] for cell in cells for test in cell.tests}
    named |= {local.path for cell in cells for local in cell.spec.locals}
    try:
        code = {f for f in files({".", *named}) if f.suffix == ".py" or f.name in PYTEST_FILES}
        code |= files({name for cell in cells for name in config.matrices[cell.matrix].inputs})
    except sources.TooManyFilesError:
        return ""
    return digest(sorted((os.fsencode(relative_path(f, root)), _hash(f)) for f in code))


def _hash(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
