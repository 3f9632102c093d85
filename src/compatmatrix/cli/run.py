"""`compatmatrix run`."""

import argparse
import contextlib
import functools
from pathlib import Path

from msgspec.structs import replace

from compatmatrix.cli import debugging, outputs, shared
from compatmatrix.errors import ExitCode, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.pools import LocalPool, Pool
from compatmatrix.execute.runner import Options, run_cells
from compatmatrix.history.store import RunStore
from compatmatrix.locking.planning import make_plan
from compatmatrix.reports.progress import Progress
from compatmatrix.reports.terminal import print_run
from compatmatrix.results.verdicts import EXIT_CODES

EXAMPLES = """
  compatmatrix run
  compatmatrix run -m conversion --where 'numpy>=2' -- -k lstm
  compatmatrix run --locked --shard 2/3 --bundle shard-2.zip
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)
    shared.add_strategy(parser)
    add = parser.add_argument
    add(
        "-j",
        "--jobs",
        type=functools.partial(shared.at_least, 1),
        metavar="N",
        help="cells at a time (default: one a core)",
    )
    add("--locked", action="store_true", help="refuse a lock that is missing or out of date")
    add(
        "--failed",
        action="store_true",
        help="only the tests that were red when their cell last ran",
    )
    add("--no-cache", action="store_true", help="run cells whose passing result is cached, too")
    add("--strict", action="store_true", help="fail a cell in which a known bug is stale")
    add("--fail-fast", action="store_true", help="stop at the first red cell")
    add(
        "--retries",
        type=functools.partial(shared.at_least, 0),
        default=0,
        metavar="N",
        help="run a red test up to N more times; a pass is marked flaky",
    )
    add("--shard", metavar="I/N", help="only the Ith of N parts of the plan, counted from 1")
    add("--durations", type=Path, metavar="FILE", help="balance shards by this bundle or JSON run")
    add("--scheduler", metavar="ADDRESS", help="run the cells on this dask.distributed cluster")
    outputs.add_arguments(parser)
    shared.add_common(parser)
    parser.set_defaults(pytest_args=())


def execute(arguments: argparse.Namespace) -> ExitCode:
    if arguments.durations and not arguments.shard:
        raise UsageError("--durations balances shards, so it needs --shard")
    if arguments.failed and arguments.shard:
        raise UsageError("--failed differs from machine to machine, so it cannot go with --shard")
    config, out = shared.config(arguments), shared.printer(arguments)
    engine, store = Engine(config.root, outputs.paths(arguments)), RunStore(config.root)
    locks, selection = engine.locks, shared.selection(arguments)
    options = Options(
        pytest_args=arguments.pytest_args,
        locked=arguments.locked,
        strict=arguments.strict,
        fail_fast=arguments.fail_fast,
        retries=arguments.retries,
    )
    if arguments.failed:
        from compatmatrix.cli.failed import plan_failed

        plan, options = plan_failed(arguments, config, engine, options)
    else:
        plan = make_plan(
            config, engine.resolver, engine.locks, selection, arguments.strategy, arguments.locked
        )
    cells, options = plan.cells, replace(options, warnings=(*options.warnings, *plan.warnings))
    if arguments.shard:
        from compatmatrix.cli.sharding import take_shard

        cells, options = take_shard(arguments, config, locks, plan, options)
    if not arguments.locked:
        plan.save()
    if debugging.is_asked_for(arguments, cells):
        run, folder = debugging.run_in_foreground(config, engine, locks, cells, options, out)
    else:
        with _pool(arguments, engine) as pool, Progress(out, len(cells)) as progress:
            run, folder = run_cells(config, engine, locks, cells, pool, options, progress)
        if debugging.can_reach_breakpoint(arguments, run):
            run, folder = debugging.run_in_foreground(config, engine, locks, cells, options, out)
    outputs.write(arguments, run, folder, store)
    for change in sorted(locks.changes, key=lambda change: change.name):
        if change.old:
            out.line((f"locked {change.name}: {change.describe()}", "dim"))
    print_run(out, run, store)
    if arguments.json:
        shared.print_json(run)
    return EXIT_CODES[run.status]


def _pool(arguments: argparse.Namespace, engine: Engine) -> contextlib.AbstractContextManager[Pool]:
    use_cache = not arguments.no_cache
    if arguments.scheduler:
        from compatmatrix.execute.cluster import cluster_pool

        return cluster_pool(arguments.scheduler, engine, arguments.jobs, use_cache)
    return contextlib.nullcontext(LocalPool(engine.runner, arguments.jobs, use_cache))
