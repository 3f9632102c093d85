"""The `bisect` job: find the release that broke a cell."""

from collections.abc import Callable

import msgspec
from msgspec.structs import replace

from compatmatrix.config import values
from compatmatrix.config.load import Config
from compatmatrix.diagnose.bisect import searches
from compatmatrix.diagnose.bisect.answer import Answer
from compatmatrix.diagnose.bisect.conclusion import conclude, unanswered
from compatmatrix.diagnose.bisect.freezes import over_freezes
from compatmatrix.diagnose.bisect.prober import CellProber, Observer
from compatmatrix.diagnose.bisect.start import Start, choose_cell, starting_point
from compatmatrix.diagnose.recorded import with_recorded_arguments
from compatmatrix.errors import CancelledError, NoVerdictError, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.selecting import selecting
from compatmatrix.jobs import bisect_freezes
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.plan.selection import Selection
from compatmatrix.processes.interrupts import interruptible
from compatmatrix.redaction import Redactor


class BisectOptions(msgspec.Struct, frozen=True, kw_only=True):
    """The options of `compatmatrix bisect`, whose --help says what each does."""

    selection: Selection = Selection()
    pytest_args: tuple[str, ...] = ()
    package: str | None = None
    good: str | None = None
    bad: str | None = None
    find_fix: bool = False
    good_as_of: str | None = None
    good_run: str | None = None
    good_freeze: str | None = None
    bad_freeze: str | None = None
    python: str | None = None
    use_cache: bool = True


def bisect(invocation: Invocation, options: BisectOptions, observer: Observer) -> Answer:
    _check(options)
    config = invocation.config()
    with invocation.engine() as engine, interruptible(engine.cancel):
        observer.doing("resolving")
        if options.good_freeze or options.bad_freeze:
            return _between_freezes(config, engine, options, observer)
        return _within_cell(config, engine, options, observer)


def _within_cell(
    config: Config, engine: Engine, options: BisectOptions, observer: Observer
) -> Answer:
    cell = choose_cell(config, engine, options.selection, options.package, options.bad)
    start = starting_point(config, engine, cell)
    origin = f", as in run {start.run}" if start.run else ""
    observer.note(f"bisecting {cell.id}{origin}")
    if options.pytest_args:
        job = selecting(start.job, options.pytest_args, config.root)
    else:
        job = with_recorded_arguments(start.job, start.words, config.root)
    prober = CellProber(job, start.producers, engine, observer, use_cache=options.use_cache)
    if not options.pytest_args:
        prober.run_only(start.failing)
    return _answer(prober, lambda: _search(options, prober, start))


def _between_freezes(
    config: Config, engine: Engine, options: BisectOptions, observer: Observer
) -> Answer:
    files = (options.good_freeze, options.bad_freeze)
    good, bad, producers = bisect_freezes.sides(
        config, engine, options.selection, files, options.python, observer
    )
    observer.note(f"bisecting from {good.name} to {bad.name}, on Python {bad.job.lock.python}")
    job = selecting(bad.job, options.pytest_args, config.root)
    prober = CellProber(job, producers, engine, observer, use_cache=options.use_cache)
    return _answer(
        prober, lambda: conclude(prober, over_freezes(prober, good, bad), over_drift=True)
    )


def _answer(prober: CellProber, search: Callable[[], Answer]) -> Answer:
    """Run a search. One that cannot finish still answers, with its probes and the reason."""
    try:
        answer = search()
    except NoVerdictError as error:
        message = str(error)
        for cell in prober.cells:
            message = Redactor(cell.job.env)(message)
        answer = unanswered(prober, message)
    except CancelledError:
        message = "interrupted; the same command goes on from here"
        return replace(unanswered(prober, message), status="cancelled")
    if answer.status == "inconclusive" and any(probe.cached for probe in answer.probes):
        hint = "Some of these results were remembered; --no-cache runs them again."
        return replace(answer, message=f"{answer.message}\n{hint}")
    return answer


def _search(options: BisectOptions, prober: CellProber, start: Start) -> Answer:
    if options.package:
        both_ends = bool(options.good and options.bad)
        package = searches.installed_name(prober, options.package, may_add=both_ends)
        prober.free([package])
        ends = searches.release_ends(prober, package, options.good, options.bad, options.find_fix)
        return conclude(prober, searches.over_releases(prober, package, *ends))
    if date := options.good_as_of:
        locks = searches.locks_as_of(prober, date)
        name = f"the lock as of {date}"
    else:
        run, locks = searches.recorded_locks(prober, options.good_run, start.run)
        name = f"the lock of run {run}"
    return conclude(prober, searches.over_drift(prober, locks, name), over_drift=True)


def _check(options: BisectOptions) -> None:
    def flag(name: str) -> str:
        return "--" + name.replace("_", "-")

    def given(*names: str) -> list[str]:
        return [flag(name) for name in names if getattr(options, name)]

    if "" in options.selection.ids:
        raise UsageError("CELL is empty")
    for name, value in msgspec.structs.asdict(options).items():
        if value == "":
            raise UsageError(f"{flag(name)} is empty")
    freezes = given("good_freeze", "bad_freeze")
    starts = given("package", "good_as_of", "good_run") + freezes[:1]
    if len(starts) > 1:
        raise UsageError(f"{' and '.join(starts)} start different searches; give one of them")
    if not options.package and (orphans := given("good", "bad", "find_fix")):
        raise UsageError(f"{orphans[0]} is about one package's releases, so it needs --package")
    if options.python and not freezes:
        raise UsageError("--python goes with --good-freeze or --bad-freeze; a cell has its own")
    for name, read in (("good_as_of", values.cut_off), ("python", values.python_version)):
        if text := getattr(options, name):
            try:
                read(text)
            except ValueError as error:
                raise UsageError(f"{flag(name)}: {error}") from None
