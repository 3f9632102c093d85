"""`compatmatrix run`."""

import argparse
import contextlib
import functools
from pathlib import Path

from compatmatrix.cli import run_output, shared
from compatmatrix.cli.run_progress import RunProgress
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.run import RunOptions, run
from compatmatrix.results.record import Run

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
    add("--cold", action="store_true", help="ignore `preload`: start every process afresh")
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
    run_output.add_arguments(parser)
    shared.add_common(parser)
    parser.set_defaults(pytest_args=())


def execute(arguments: argparse.Namespace) -> ExitCode:
    options = RunOptions(
        selection=shared.selection(arguments),
        strategy=arguments.strategy,
        pytest_args=arguments.pytest_args,
        jobs=arguments.jobs,
        locked=arguments.locked,
        failed=arguments.failed,
        use_cache=not arguments.no_cache,
        strict=arguments.strict,
        fail_fast=arguments.fail_fast,
        retries=arguments.retries,
        cold=arguments.cold,
        shard=arguments.shard,
        durations=arguments.durations,
        scheduler=arguments.scheduler,
        files=run_output.files(arguments),
        has_terminal=True,
    )
    out = shared.printer(arguments)

    def job() -> Run:
        with contextlib.redirect_stdout(out.stream):  # A debugger's session is text too.
            return run(shared.invocation(arguments), options, RunProgress(out))

    return run_output.call_and_print(arguments, job)
