"""`compatmatrix cache`."""

import argparse
import functools

from compatmatrix.cli import shared
from compatmatrix.config import values
from compatmatrix.errors import ExitCode, UsageError
from compatmatrix.jobs import cache
from compatmatrix.reports.text import Printer
from compatmatrix.words import counted

_ACTIONS = {
    "info": ("show what the cache holds", "\n  compatmatrix cache info"),
    "prune": (
        "remove the least recently used until the rest fits a budget",
        "\n  compatmatrix cache prune --max-size 5GiB\n  compatmatrix cache prune --keep-runs 50",
    ),
    "clean": ("remove everything that is not in use", "\n  compatmatrix cache clean --envs"),
}
EXAMPLES = "".join(example for _, example in _ACTIONS.values())


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subs = shared.add_subcommands(parser, "action", _ACTIONS)
    subs["prune"].add_argument(
        "--max-size", default="20GiB", metavar="SIZE", help="the budget (default: %(default)s)"
    )
    subs["prune"].add_argument(
        "--keep-runs",
        type=functools.partial(shared.at_least, 0),
        metavar="N",
        help="also remove this project's runs, except the newest N and each cell's last result "
        "and last pass",
    )
    subs["clean"].add_argument("--envs", action="store_true", help="remove environments only")


def execute(arguments: argparse.Namespace) -> ExitCode:
    if arguments.action == "prune":
        budget = _budget(arguments.max_size)
        state = cache.prune(shared.invocation(arguments), budget, arguments.keep_runs)
    elif arguments.action == "clean":
        state = cache.clean(only_environments=arguments.envs)
    else:
        state = cache.info()
    out = shared.printer(arguments)
    _print_removals(out, state)
    out.line((state.path, "bold"), f"  {_readable(state.bytes)}")
    if arguments.action == "info":
        _print_kinds(out, state)
    if arguments.json:
        shared.print_json(state)
    return ExitCode.OK


def _print_removals(out: Printer, state: cache.CacheState) -> None:
    if isinstance(state.removed_runs, list):
        out.line(f"removed {counted(len(state.removed_runs), 'run')}")
    if isinstance(state.freed_bytes, int):
        kept = f"; {state.in_use} are in use and were kept" if state.in_use else ""
        out.line(f"removed {state.removed} entries, {_readable(state.freed_bytes)}{kept}")


def _print_kinds(out: Printer, state: cache.CacheState) -> None:
    held = [kind for kind in state.kinds.values() if kind.count]
    if not held:
        return
    out.table([[_readable(kind.bytes), str(kind.count), kind.description] for kind in held], 2)
    linked = _readable(state.shared_bytes)
    out.line(f"{linked} of it is hard-linked with uv's cache; `uv cache clean` frees that")


def _budget(text: str) -> int:
    try:
        return 0 if text == "0" else values.size(text)
    except ValueError as error:
        raise UsageError(f"--max-size: {error}") from None


def _readable(size: int) -> str:
    return f"{size / 2**30:.2f} GiB" if size >= 2**30 else f"{size / 2**20:.1f} MiB"
