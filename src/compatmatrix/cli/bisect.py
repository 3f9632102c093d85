"""`compatmatrix bisect`."""

import argparse

from msgspec.structs import replace

from compatmatrix.cli import shared
from compatmatrix.config import values
from compatmatrix.diagnose.bisect import forms
from compatmatrix.diagnose.bisect.answer import Answer
from compatmatrix.diagnose.bisect.bench import CellBench
from compatmatrix.diagnose.bisect.conclusion import conclude, unanswered
from compatmatrix.diagnose.bisect.start import Start, choose_cell, starting_point
from compatmatrix.diagnose.bisect.view import SearchProgress, print_answer
from compatmatrix.envs.tools import Tools
from compatmatrix.errors import CancelledError, ExitCode, NoVerdictError, UsageError
from compatmatrix.processes.interrupts import interruptible
from compatmatrix.redaction import Redactor
from compatmatrix.testing._conditions import normalise

EXAMPLES = """
  compatmatrix bisect                  # the red cell, since it last passed
  compatmatrix bisect numpy2.1 --good-as-of 2022-02-01
  compatmatrix bisect numpy2.1 --package numpy --good 1.26.4 --bad 2.1.0
  compatmatrix bisect numpy2.1 --package onnxruntime --find-fix
"""

_EXIT_CODES = {
    "found": ExitCode.OK,
    "inconclusive": ExitCode.NO_VERDICT,
    "cancelled": ExitCode.INTERRUPTED,
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_one_cell(parser, "the only cell, or the only red one")
    shared.add_filters(parser)
    add = parser.add_argument_group("over one package's releases").add_argument
    add("--package", metavar="NAME", help="an axis, or any package in the cell's lock")
    add("--good", metavar="VERSION", help="a release that passes (default: from recorded runs)")
    add("--bad", metavar="VERSION", help="a release that fails (default: the locked one)")
    add(
        "--find-fix",
        action="store_true",
        help="find the first later release that passes (--good is then the newest by default)",
    )
    add = parser.add_argument_group(
        "over all that changed (default: since the last run in which the cell passed)"
    ).add_argument
    add("--good-as-of", metavar="DATE", help="a day on which the cell worked")
    add("--good-run", metavar="RUN", help="a recorded run in which the cell passed")
    parser.add_argument("--no-cache", action="store_true", help="run remembered probes again")
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    _check(arguments)
    config, out = shared.config(arguments), shared.printer(arguments)
    tools = Tools(config.root)
    arguments.cells = [] if arguments.cell is None else [arguments.cell]
    axis = arguments.package and normalise(arguments.package)
    with interruptible(tools.cancel), SearchProgress(out) as progress:
        progress.doing("resolving")
        cell = choose_cell(config, tools, shared.selection(arguments), axis, arguments.bad)
        start = starting_point(config, tools, cell)
        progress.note(f"bisecting {cell.id}" + f", as in run {start.run}" * bool(start.run))
        job = start.job
        if arguments.pytest_args:
            job = replace(job, pytest_args=arguments.pytest_args, select=())
        bench = CellBench(job, tools, progress, recall=not arguments.no_cache)
        try:
            answer = _search(arguments, bench, start)
        except NoVerdictError as error:
            answer = unanswered(bench, Redactor(job.env)(str(error)))
        except CancelledError:
            message = "interrupted; the same command goes on from here"
            answer = replace(unanswered(bench, message), status="cancelled")
    print_answer(out, answer)
    if arguments.json:
        shared.print_json(answer)
    return _EXIT_CODES[answer.status]


def _search(arguments: argparse.Namespace, bench: CellBench, start: Start) -> Answer:
    if arguments.package:
        both_ends = bool(arguments.good and arguments.bad)
        package = forms.installed_name(bench, arguments.package, may_add=both_ends)
        bench.free([package])
        ends = forms.release_ends(bench, package, arguments.good, arguments.bad, arguments.find_fix)
        return conclude(bench, forms.over_releases(bench, package, *ends))
    if date := arguments.good_as_of:
        name, lock = f"the lock as of {date}", forms.lock_as_of(bench, date)
    else:
        run, lock = forms.recorded_lock(bench, arguments.good_run, start.run)
        name = f"the lock of run {run}"
    return conclude(bench, forms.over_drift(bench, lock, name), over_drift=True)


def _check(arguments: argparse.Namespace) -> None:
    def given(*names: str) -> list[str]:
        chosen = [name for name in names if getattr(arguments, name) not in (None, False)]
        return [f"--{name.replace('_', '-')}" for name in chosen]

    for name in ("cell", "package", "good", "bad", "good_as_of", "good_run"):
        if getattr(arguments, name) == "":
            raise UsageError(f"{'CELL' if name == 'cell' else given(name)[0]} is empty")
    if len(searches := given("package", "good_as_of", "good_run")) > 1:
        raise UsageError(f"{' and '.join(searches)} start different searches; give one of them")
    if not arguments.package and (orphans := given("good", "bad", "find_fix")):
        raise UsageError(f"{orphans[0]} is about one package's releases, so it needs --package")
    if arguments.good_as_of:
        try:
            values.cut_off(arguments.good_as_of)
        except ValueError as error:
            raise UsageError(f"--good-as-of: {error}") from None
