"""`compatmatrix cache`."""

import argparse
from collections import Counter

from compatmatrix.cache import cache_folder
from compatmatrix.cli import shared
from compatmatrix.config import values
from compatmatrix.environments.pruning import KINDS, Usage
from compatmatrix.errors import ExitCode, UsageError

_ACTIONS = {
    "info": ("show what the cache holds", "\n  compatmatrix cache info"),
    "prune": (
        "remove the least recently used until the rest fits a budget",
        "\n  compatmatrix cache prune --max-size 5GiB",
    ),
    "clean": ("remove everything that is not in use", "\n  compatmatrix cache clean --envs"),
}
EXAMPLES = "".join(example for _, example in _ACTIONS.values())


def add_arguments(parser: argparse.ArgumentParser) -> None:
    subs = shared.add_subcommands(parser, "action", _ACTIONS)
    subs["prune"].add_argument(
        "--max-size", default="20GiB", metavar="SIZE", help="the budget (default: %(default)s)"
    )
    subs["clean"].add_argument("--envs", action="store_true", help="remove environments only")


def execute(arguments: argparse.Namespace) -> ExitCode:
    budget = _budget(arguments.max_size) if arguments.action == "prune" else 0
    out, folder = shared.printer(arguments), cache_folder()
    usage = Usage(folder)
    document: dict[str, object] = {"format": 1, "path": str(folder)}
    if arguments.action != "info":
        before = usage.size()
        removed, spared = usage.prune(budget, ["envs"] if vars(arguments).get("envs") else KINDS)
        document |= {"removed": len(removed), "in_use": len(spared)}
        out.line(
            f"removed {len(removed)} entries, {_readable(before - usage.size())}",
            f"; {len(spared)} are in use and were kept" if spared else "",
        )
    counts = Counter(entry.kind for entry in usage.entries)
    kinds = {kind: {"count": counts[kind], "bytes": usage.size([kind])} for kind in KINDS}
    size, linked = usage.size(), usage.shared()
    out.line((str(folder), "bold"), f"  {_readable(size)}")
    if arguments.action == "info" and counts:
        held = [kind for kind in KINDS if counts[kind]]
        out.table(
            [[_readable(kinds[k]["bytes"]), str(counts[k]), KINDS[k]] for k in held], indent=2
        )
        out.line(
            f"{_readable(linked)} of it is hard-linked with uv's cache; `uv cache clean` frees that"
        )
    if arguments.json:
        shared.print_json(document | {"bytes": size, "shared_bytes": linked, "kinds": kinds})
    return ExitCode.OK


def _budget(text: str) -> int:
    try:
        return 0 if text == "0" else values.size(text)
    except ValueError as error:
        raise UsageError(f"--max-size: {error}") from None


def _readable(size: int) -> str:
    return f"{size / 2**30:.2f} GiB" if size >= 2**30 else f"{size / 2**20:.1f} MiB"
