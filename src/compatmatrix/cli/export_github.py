"""`compatmatrix export github`: the plan's shards as a job matrix for `fromJSON`."""

import argparse
import functools
import sys
from collections.abc import Sequence
from pathlib import Path

import msgspec
from packaging.version import Version

from compatmatrix.cli import shared
from compatmatrix.cli.sharding import read_durations
from compatmatrix.errors import ExitCode, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.locking.planning import make_plan
from compatmatrix.plan.cells import Cell
from compatmatrix.plan.shards import by_environment, split
from compatmatrix.reports.text import Printer

MAX_JOBS = 256
# A job's outputs may take 1 MB, which GitHub counts in UTF-16.
_MAX_CHARACTERS = 450_000


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--max-jobs",
        type=functools.partial(shared.at_least, 1),
        default=MAX_JOBS,
        metavar="N",
        help=f"pack the environments into at most N jobs (default: {MAX_JOBS}, GitHub's limit)",
    )
    parser.add_argument(
        "--durations", type=Path, metavar="FILE", help="the file that `run --shard` will be given"
    )


def execute(arguments: argparse.Namespace) -> ExitCode:
    if arguments.max_jobs > MAX_JOBS:
        raise UsageError(f"--max-jobs: GitHub Actions allows at most {MAX_JOBS} jobs in a matrix")
    config, err = shared.config(arguments), Printer(sys.stderr)
    engine = Engine(config.root)
    plan = make_plan(
        config, engine.resolver, engine.locks, shared.selection(arguments), arguments.strategy
    )
    count = min(arguments.max_jobs, len(by_environment(plan.cells)))
    shards = split(plan.cells, count, read_durations(arguments.durations))
    jobs = [_job(index, count, cells) for index, cells in enumerate(shards, 1)]
    for warning in plan.warnings:
        err.warning(warning)
    if len(msgspec.json.encode(jobs)) > _MAX_CHARACTERS:
        err.warning("the lists of cells are left empty, since they would not fit in a job's output")
        jobs = [job | {"cells": []} for job in jobs]
    # GitHub takes any other key for an axis, so `format` cannot stand beside `include`.
    matrix = {"include": jobs}
    shared.print_json({"format": 1, "matrix": matrix} if arguments.json else matrix)
    return ExitCode.OK


def _job(index: int, count: int, cells: Sequence[Cell]) -> dict[str, object]:
    return {
        "name": cells[0].id + (f" and {len(cells) - 1} more" if len(cells) > 1 else ""),
        "shard": f"{index}/{count}",
        "index": index,
        "pythons": sorted({cell.spec.python for cell in cells}, key=Version),
        "cells": [cell.id for cell in cells],
    }
