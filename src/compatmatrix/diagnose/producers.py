"""How a pair that runs outside a run gets its artifacts: from a record, or from its producers."""

import contextlib
from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from compatmatrix.config import values
from compatmatrix.config.load import Config
from compatmatrix.diagnose.recorded import Recorded, job_from_record
from compatmatrix.diagnose.repro import on_recorded_python, variable_differences
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob, make_job
from compatmatrix.history.artifacts import ArtifactStore, UnfitArtifactError
from compatmatrix.history.bundled_artifacts import brought_folder, find_brought
from compatmatrix.history.store import RunFolder
from compatmatrix.locking.lockfile import Lock
from compatmatrix.plan.cells import Cell, with_producers
from compatmatrix.results.record import Artifact, CellResult
from compatmatrix.words import abbreviate


class Rerun(msgspec.Struct, frozen=True):
    job: CellJob
    recorded: CellResult | None = None


class Production(msgspec.Struct, frozen=True):
    """The way to a pair's artifacts. For a cell that is no pair, it is empty."""

    kept: CellResult | None = None
    """The nearest producer whose recorded artifacts are in the store."""
    reruns: tuple[Rerun, ...] = ()
    """The producers after that one, in the order in which they must run."""
    warnings: tuple[str, ...] = ()


class Trust(msgspec.Struct, frozen=True):
    record: bool
    """The run is in the local history, and is not a bundle."""
    artifacts: bool
    """The user allows the artifacts that came from a bundle."""


def recorded_production(
    config: Config, engine: Engine, folder: RunFolder, pair: Recorded, trust: Trust
) -> Production:
    """Go up a pair's chain of producers until one's recorded artifacts can be used."""
    run = folder.header().record
    is_foreign = not trust.record or run.job == "merge"
    reruns: list[Rerun] = []
    warnings: list[str] = []
    producer = pair.producer
    while producer:
        result = producer.result
        if not result.artifacts:
            lack = "that run has none"
        elif is_foreign and not trust.artifacts:
            lack = "those of a bundle are used only with --trust-artifacts"
        else:
            lack = _lack(result, engine.cell_runner.artifacts, folder)
        if not lack:
            return Production(result, tuple(reruns), tuple(warnings))
        job = job_from_record(config, engine, producer, trust.record)
        job = replace(job, audit=run.audit and trust.record)
        job, on_python = on_recorded_python(job, engine, result)
        reruns.insert(0, Rerun(job, result))
        warnings.append(f"the artifacts of {result.id} are made again, since {lack}")
        for difference in [*variable_differences(job, result), *on_python]:
            warnings.append(f"{result.id}: {difference}")
        producer = producer.producer
    return Production(None, tuple(reruns), tuple(warnings))


def unrecorded_production(config: Config, engine: Engine, pair: Cell) -> Production:
    return Production(reruns=tuple(map(Rerun, producer_jobs(config, engine, pair))))


def producer_jobs(config: Config, engine: Engine, pair: Cell) -> tuple[CellJob, ...]:
    """Return the jobs of a cell's producers as they are today, in the order in which they run."""
    producers = with_producers([pair])[:-1]
    return tuple(make_job(config, cell, todays_lock(engine, cell)) for cell in producers)


def todays_lock(engine: Engine, cell: Cell) -> Lock:
    """Return the cell's lock on disk, or else resolve one in memory."""
    if lock := engine.locks.current(cell):
        return lock
    old = engine.locks.nearest(cell)
    if old and cell.spec.as_of in (old.as_of, values.RELEASE):
        return engine.resolver.resolve(cell.spec, old.pins, commits=old.urls)
    return engine.resolver.resolve(cell.spec)


def content_changes(recorded: CellResult, again: CellResult) -> list[str]:
    """Return a warning for each way in which a producer's artifacts are not the recorded ones."""
    before = {artifact.name: artifact.digest for artifact in recorded.artifacts}
    now = {artifact.name: artifact.digest for artifact in again.artifacts}
    kinds = {
        "made other content than in that run": [n for n in now if before.get(n, now[n]) != now[n]],
        "did not make again": [name for name in before if name not in now],
        "made what that run lacks": [name for name in now if name not in before],
    }
    return [
        f"{recorded.id} {kind}: {abbreviate(names, limit=5)}"
        for kind, names in kinds.items()
        if names
    ]


def without_starved_pairs(red: Sequence[CellResult]) -> list[CellResult]:
    """Return the red cells, less the pairs that have no verdict because their producer is red."""
    red_ids = {cell.id for cell in red}
    return [cell for cell in red if cell.status != "error" or cell.producer not in red_ids]


def artifact_paths(job: CellJob, store: ArtifactStore) -> dict[str, Path]:
    artifacts = job.supply.artifacts if job.supply else ()
    return {artifact.name: store.path(artifact) for artifact in artifacts}


def _lack(producer: CellResult, store: ArtifactStore, folder: RunFolder) -> str:
    """Put a producer's artifacts in the store if they came with its run, and say what is amiss."""
    absent = [one for one in producer.artifacts if not _reaches_store(one, store, folder)]
    if not absent:
        return ""
    names = abbreviate([artifact.name for artifact in absent], limit=3)
    if any(brought_folder(folder, artifact).exists() for artifact in absent):
        return f"what the bundle has does not match the digest of {names}"
    return f"{names} is gone or damaged" if len(absent) == 1 else f"{names} are gone or damaged"


def _reaches_store(artifact: Artifact, store: ArtifactStore, folder: RunFolder) -> bool:
    if not store.holds(artifact) and (brought := find_brought(folder, artifact)):
        with contextlib.suppress(UnfitArtifactError):  # A bundle may hold what no test could keep.
            store.add(artifact.name, brought)
    return store.holds(artifact)
