"""The `export github` job: the plan's shards as a job matrix for GitHub Actions' `fromJSON`."""

from collections.abc import Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from compatmatrix.config.models import Strategy
from compatmatrix.errors import UsageError
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.jobs.run_shard import read_durations
from compatmatrix.locking.planning import make_plan
from compatmatrix.plan.axes import age_of
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.selection import Selection
from compatmatrix.plan.shards import by_environment, split

MAX_JOBS = 256
# A job's outputs may take 1 MB, which GitHub counts in UTF-16.
_MAX_CHARACTERS = 450_000


class GitHubOptions(msgspec.Struct, frozen=True, kw_only=True):
    selection: Selection = Selection()
    strategy: Strategy | None = None
    max_jobs: int = MAX_JOBS
    durations: Path | None = None


class GitHubJob(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    shard: str
    index: int
    pythons: list[str]
    cells: list[str]


class GitHubMatrix(msgspec.Struct, frozen=True):
    """What `fromJSON` reads. GitHub would take any other key for an axis."""

    include: list[GitHubJob]


class GitHubExport(msgspec.Struct, frozen=True, kw_only=True):
    format: int = 1
    matrix: GitHubMatrix
    warnings: list[str]


def export_github(invocation: Invocation, options: GitHubOptions) -> GitHubExport:
    if options.max_jobs > MAX_JOBS:
        raise UsageError(f"--max-jobs: GitHub Actions allows at most {MAX_JOBS} jobs in a matrix")
    config = invocation.config()
    with invocation.engine() as engine:
        plan = make_plan(config, engine.resolver, engine.locks, options.selection, options.strategy)
    count = min(options.max_jobs, len(by_environment(plan.cells)))
    shards = split(plan.cells, count, read_durations(options.durations))
    jobs = [_job(index, count, cells) for index, cells in enumerate(shards, 1)]
    warnings = list(plan.warnings)
    if len(msgspec.json.encode(jobs)) > _MAX_CHARACTERS:
        jobs = [replace(job, cells=[]) for job in jobs]
        warnings.append(
            "the lists of cells are left empty, since they would not fit in a job's output"
        )
    return GitHubExport(matrix=GitHubMatrix(jobs), warnings=warnings)


def _job(index: int, count: int, cells: Sequence[Cell]) -> GitHubJob:
    name = cells[0].id
    if len(cells) > 1:
        name += f" and {len(cells) - 1} more"
    return GitHubJob(
        name=name,
        shard=f"{index}/{count}",
        index=index,
        pythons=sorted(sorted({cell.spec.python for cell in cells}), key=age_of),
        cells=[cell.id for cell in cells],
    )
