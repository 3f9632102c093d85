"""`compatmatrix lock`."""

import argparse

from compatmatrix.cli import shared
from compatmatrix.errors import ExitCode
from compatmatrix.jobs.lock import LockOptions, LockResult, lock
from compatmatrix.machine import PLATFORMS
from compatmatrix.plan.chosen import Clash, Labels
from compatmatrix.reports.text import Printer
from compatmatrix.words import shortened

EXAMPLES = """
  compatmatrix lock                   # write the locks that are missing or out of date
  compatmatrix lock --upgrade numpy   # take in new releases of numpy, and of nothing else
  compatmatrix lock --check           # in CI: exit 2 if a lock is out of date
  compatmatrix lock --platform macos  # write the locks that a Mac needs
"""
_PAIRS_LISTED = 10
_CLASHES_LISTED = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_selection(parser)
    shared.add_strategy(parser)
    mode = parser.add_mutually_exclusive_group()
    mode.add_argument(
        "--upgrade",
        nargs="?",
        const="",
        action="append",
        metavar="PKG",
        help="take in new releases, of every package or of this one (repeatable)",
    )
    mode.add_argument("--check", action="store_true", help="write nothing; fail if out of date")
    parser.add_argument(
        "--platform",
        metavar="NAME",
        help=f"lock for another platform: {', '.join(PLATFORMS)}",
    )
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    options = LockOptions(
        selection=shared.selection(arguments),
        strategy=arguments.strategy,
        upgrade=_upgrade(arguments.upgrade),
        check=arguments.check,
        platform=arguments.platform,
    )
    result = lock(shared.invocation(arguments), options)
    out = shared.printer(arguments)
    _print_plans(out, result)
    _print_locks(out, result)
    if arguments.json:
        shared.print_json(result)
    return result.exit_code


def _upgrade(names: list[str] | None) -> tuple[str, ...] | None:
    if names is None:
        return None
    return () if "" in names else tuple(names)  # A bare --upgrade means every package.


def _print_plans(out: Printer, result: LockResult) -> None:
    for pick in result.picks:
        added = [f"+{version}" for version in pick.added]
        removed = [f"-{version}" for version in pick.removed]
        out.line(f"{pick.matrix}: {pick.range}: {' '.join(added + removed)}")
    for matrix, gaps in result.coverage.items():
        plan = result.plans[matrix]
        _print_gaps(out, f"{matrix}: cannot exist", plan, gaps.impossible, gaps.clashes)
        _print_gaps(out, f"{matrix}: undecided", plan, gaps.undecided, [])


def _print_gaps(
    out: Printer, title: str, plan: str, pairs: list[Labels], clashes: list[list[Clash]]
) -> None:
    if pairs:
        out.line(f"{title} ({len(pairs)}; all are in {plan})")
    for number, pair in enumerate(pairs[:_PAIRS_LISTED]):
        out.line("  ", " with ".join(f"{name} {value}" for name, value in pair.items()))
        behind = clashes[number] if number < len(clashes) else []
        reasons = dict.fromkeys(clash.reason for clash in behind)
        for reason in shortened(reasons, _CLASHES_LISTED):
            out.line("    ", (reason, "dim"))


def _print_locks(out: Printer, result: LockResult) -> None:
    for change in result.changed:
        out.line(change.lock, ": ", (change.change, "bold red" if change.broke else ""))
    for name in sorted(result.conflicts.keys() - {change.lock for change in result.changed}):
        out.line(f"{name}: conflict: {result.conflicts[name]}")
    for name in result.removed:
        out.line(f"{name}: removed")
    for name, message in result.errors.items():
        out.line(name, ": ", ("error: ", "bold yellow"), message)
    for warning in result.warnings:
        out.warning(warning)
    out.line(
        f"{result.locked} locked, {len(result.changed)} changed, "
        f"{len(result.conflicts)} in conflict"
    )
