"""`compatmatrix watch`."""

import argparse
import contextlib
import functools

from compatmatrix.cli import shared
from compatmatrix.cli.watch_lines import WatchLines
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.watch.interface import WatchOptions
from compatmatrix.reports.terminal import print_run
from compatmatrix.reports.text import is_interactive

EXAMPLES = """
  compatmatrix watch
  compatmatrix watch --strategy extremes
  compatmatrix watch --where 'numpy>=2' -- -k lstm
"""


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)
    shared.add_strategy(parser)
    parser.add_argument(
        "-j",
        "--jobs",
        type=functools.partial(shared.at_least, 1),
        metavar="N",
        help="cells at a time (default: one a core)",
    )
    parser.add_argument(
        "--cold", action="store_true", help="ignore `preload`: start every process afresh"
    )
    shared.add_common(parser)
    parser.set_defaults(pytest_args=())


def execute(arguments: argparse.Namespace) -> ExitCode:
    from compatmatrix.cli.watch_live import WatchLive  # Completion imports every command.
    from compatmatrix.jobs.watch.loop import watch

    options = WatchOptions(
        selection=shared.selection(arguments),
        strategy=arguments.strategy,
        pytest_args=arguments.pytest_args,
        jobs=arguments.jobs,
        cold=arguments.cold,
    )
    invocation = shared.invocation(arguments)
    store = invocation.runs()
    out = shared.printer(arguments)
    is_live = is_interactive(out.stream) and not arguments.verbose
    with contextlib.closing(WatchLive(out) if is_live else WatchLines(out, store)) as display:
        watched = watch(invocation, options, display)
    if watched.outdated:
        out.line("stopped before a verdict on the files as they are now")
    elif is_live and watched.last:  # The grid went with its screen.
        print_run(out, watched.last, store)
    if arguments.json:
        shared.print_json(watched)
    return ExitCode.INTERRUPTED
