"""`compatmatrix bisect`."""

import argparse
from collections.abc import Callable

from msgspec.structs import replace

from compatmatrix.cli import bisect_freezes, shared
from compatmatrix.config import values
from compatmatrix.config.load import Config
from compatmatrix.diagnose.bisect import searches
from compatmatrix.diagnose.bisect.answer import Answer
from compatmatrix.diagnose.bisect.conclusion import conclude, unanswered
from compatmatrix.diagnose.bisect.freezes import over_freezes
from compatmatrix.diagnose.bisect.prober import CellProber
from compatmatrix.diagnose.bisect.start import Start, choose_cell, starting_point
from compatmatrix.diagnose.bisect.view import SearchProgress, print_answer
from compatmatrix.diagnose.recorded import with_recorded_arguments
from compatmatrix.errors import CancelledError, ExitCode, NoVerdictError, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.selecting import selecting
from compatmatrix.processes.interrupts import interruptible
from compatmatrix.redaction import Redactor
from compatmatrix.shared.conditions import normalise

EXAMPLES = """
  compatmatrix bisect                  # the red cell, since it last passed
  compatmatrix bisect numpy2.1 --good-as-of 2022-02-01
  compatmatrix bisect numpy2.1 --package numpy --good 1.26.4 --bad 2.1.0
  compatmatrix bisect numpy2.1 --package onnxruntime --find-fix
  compatmatrix bisect --good-freeze freeze.txt --bad-freeze failing.txt
  compatmatrix bisect numpy2.1 -- tests/test_it.py::test_lstm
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
    add = parser.add_argument_group(
        "between two package lists, such as `pip freeze` prints (default for one: the cell's lock)"
    ).add_argument
    add("--good-freeze", metavar="FILE", help="a list with which the tests pass")
    add("--bad-freeze", metavar="FILE", help="a list with which they fail")
    add("--python", metavar="X.Y", help="the Python that the lists came from")
    parser.add_argument("--no-cache", action="store_true", help="run remembered probes again")
    shared.add_common(parser)


def execute(arguments: argparse.Namespace) -> ExitCode:
    _check(arguments)
    config, out = shared.config(arguments), shared.printer(arguments)
    engine = Engine(config.root)
    arguments.cells = [] if arguments.cell is None else [arguments.cell]
    with interruptible(engine.cancel), SearchProgress(out) as progress:
        progress.doing("resolving")
        if arguments.good_freeze or arguments.bad_freeze:
            answer = _between_freezes(arguments, config, engine, progress)
        else:
            answer = _within_cell(arguments, config, engine, progress)
    print_answer(out, answer)
    if arguments.json:
        shared.print_json(answer)
    return _EXIT_CODES[answer.status]


def _within_cell(
    arguments: argparse.Namespace, config: Config, engine: Engine, progress: SearchProgress
) -> Answer:
    axis = arguments.package and normalise(arguments.package)
    cell = choose_cell(config, engine, shared.selection(arguments), axis, arguments.bad)
    start = starting_point(config, engine, cell)
    origin = f", as in run {start.run}" if start.run else ""
    progress.note(f"bisecting {cell.id}{origin}")
    if arguments.pytest_args:
        job = selecting(start.job, arguments.pytest_args, config.root)
    else:
        job = with_recorded_arguments(start.job, start.words, config.root)
    prober = CellProber(job, engine, progress, recall=not arguments.no_cache)
    if not arguments.pytest_args:
        prober.run_only(start.failing)
    return _answer(prober, lambda: _search(arguments, prober, start))


def _between_freezes(
    arguments: argparse.Namespace, config: Config, engine: Engine, progress: SearchProgress
) -> Answer:
    good, bad = bisect_freezes.sides(arguments, config, engine, progress)
    progress.note(f"bisecting from {good.name} to {bad.name}, on Python {bad.job.lock.python}")
    job = selecting(bad.job, arguments.pytest_args, config.root)
    prober = CellProber(job, engine, progress, recall=not arguments.no_cache)
    return _answer(
        prober, lambda: conclude(prober, over_freezes(prober, good, bad), over_drift=True)
    )


def _answer(prober: CellProber, search: Callable[[], Answer]) -> Answer:
    """Run a search. One that cannot finish still answers, with its probes and the reason."""
    try:
        answer = search()
    except NoVerdictError as error:
        answer = unanswered(prober, Redactor(prober.job.env)(str(error)))
    except CancelledError:
        message = "interrupted; the same command goes on from here"
        return replace(unanswered(prober, message), status="cancelled")
    if answer.status == "inconclusive" and any(probe.cached for probe in answer.probes):
        hint = "Some of these results were remembered; --no-cache runs them again."
        return replace(answer, message=f"{answer.message}\n{hint}")
    return answer


def _search(arguments: argparse.Namespace, prober: CellProber, start: Start) -> Answer:
    if arguments.package:
        both_ends = bool(arguments.good and arguments.bad)
        package = searches.installed_name(prober, arguments.package, may_add=both_ends)
        prober.free([package])
        ends = searches.release_ends(
            prober, package, arguments.good, arguments.bad, arguments.find_fix
        )
        return conclude(prober, searches.over_releases(prober, package, *ends))
    if date := arguments.good_as_of:
        name, lock = f"the lock as of {date}", searches.lock_as_of(prober, date)
    else:
        run, lock = searches.recorded_lock(prober, arguments.good_run, start.run)
        name = f"the lock of run {run}"
    return conclude(prober, searches.over_drift(prober, lock, name), over_drift=True)


def _check(arguments: argparse.Namespace) -> None:
    def given(*names: str) -> list[str]:
        chosen = [name for name in names if getattr(arguments, name) not in (None, False)]
        return [f"--{name.replace('_', '-')}" for name in chosen]

    freezes = ("good_freeze", "bad_freeze")
    for name in ("cell", "package", "good", "bad", "good_as_of", "good_run", *freezes, "python"):
        if getattr(arguments, name) == "":
            raise UsageError(f"{'CELL' if name == 'cell' else given(name)[0]} is empty")
    searches = given("package", "good_as_of", "good_run") + given(*freezes)[:1]
    if len(searches) > 1:
        raise UsageError(f"{' and '.join(searches)} start different searches; give one of them")
    if not arguments.package and (orphans := given("good", "bad", "find_fix")):
        raise UsageError(f"{orphans[0]} is about one package's releases, so it needs --package")
    if arguments.python and not given(*freezes):
        raise UsageError("--python goes with --good-freeze or --bad-freeze; a cell has its own")
    for name, read in (("good_as_of", values.cut_off), ("python", values.python_version)):
        if text := getattr(arguments, name):
            try:
                read(text)
            except ValueError as error:
                raise UsageError(f"{given(name)[0]}: {error}") from None
