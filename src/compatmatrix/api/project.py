"""`Project`, whose methods call the jobs that programs need."""

import threading
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from typing import Literal, Self, TypeVar

from compatmatrix.api.arguments import (
    Names,
    StrPath,
    as_path,
    as_selection,
    as_text,
    as_texts,
    as_tuple,
    at_least,
    checked,
)
from compatmatrix.api.calling import OnEvent, call_job
from compatmatrix.api.events import EventObserver
from compatmatrix.check.answer import Checked
from compatmatrix.check.request import DEFAULT_TIMEOUT, CheckOptions
from compatmatrix.config.models import Strategy
from compatmatrix.diagnose.bisect.answer import Answer
from compatmatrix.diagnose.bounds.answer import Bounds
from compatmatrix.downstream.answer import Downstream
from compatmatrix.errors import UsageError
from compatmatrix.history.diff import Diff
from compatmatrix.jobs.bisect import BisectOptions, bisect
from compatmatrix.jobs.bounds import BoundsOptions, bounds
from compatmatrix.jobs.check import check
from compatmatrix.jobs.coverage import Coverage, CoverageOptions, coverage
from compatmatrix.jobs.diff import diff_runs
from compatmatrix.jobs.downstream import DownstreamOptions, downstream
from compatmatrix.jobs.env import EnvOptions, LastingEnvironment, make_env
from compatmatrix.jobs.exec import ExecOptions, Executed, exec_in_cell
from compatmatrix.jobs.invocation import Invocation
from compatmatrix.jobs.list import ListOptions, list_cells
from compatmatrix.jobs.lock import LockOptions, LockResult, lock
from compatmatrix.jobs.report import Report, ReportOptions, report
from compatmatrix.jobs.run import RunOptions, run
from compatmatrix.jobs.run_files import RunFiles
from compatmatrix.jobs.show import ShownRun, show
from compatmatrix.jobs.watch.interface import Watched, WatchOptions
from compatmatrix.jobs.watch.loop import watch
from compatmatrix.results.record import Planned, Run

T = TypeVar("T")
RunName = Run | StrPath
"""A run, its id or a unique part of it, "last", "previous", or the path of a bundle."""


class Project:
    """A matrix file, with its locks and its recorded runs.

    Each method reads the file afresh, and does what the command of its name does. `cells`, `matrix`
    and `where` select cells as CELL, `-m` and `--where` do. Red cells are results, not errors: only
    a mistake, or a job that could not be done, raises `CompatmatrixError`.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        """The matrix file."""

    def __repr__(self) -> str:
        return f"Project.load({str(self.path)!r})"

    @classmethod
    def load(cls, path: StrPath = ".") -> Self:
        """Open a matrix file, or the one in a folder or above it, and check it."""
        invocation = Invocation(as_text("path", path))
        config = call_job(lambda _: invocation.config(), invocation.cancel, None)
        return cls(config.path)

    def cells(
        self,
        cells: Names | None = None,
        *,
        matrix: Names | None = None,
        where: Names | None = None,
        strategy: Strategy | None = None,
    ) -> list[Planned]:
        """Return the selected cells, as `compatmatrix list` does."""
        selection = as_selection(cells, matrix, where)
        options = checked(ListOptions, selection=selection, strategy=strategy)
        return self._call(lambda invocation, _: list_cells(invocation, options)).cells

    def lock(
        self,
        cells: Names | None = None,
        *,
        matrix: Names | None = None,
        where: Names | None = None,
        strategy: Strategy | None = None,
        upgrade: bool | Names = False,
        check: bool = False,
        platform: str | None = None,
    ) -> LockResult:
        """Write the locks that are missing or out of date.

        `upgrade` takes in new releases: of every package if it is True, or of the named ones.
        """
        if isinstance(upgrade, bool):
            packages: tuple[str, ...] | None = () if upgrade else None
        else:
            packages = as_tuple("upgrade", upgrade) or None
        options = checked(
            LockOptions,
            selection=as_selection(cells, matrix, where),
            strategy=strategy,
            upgrade=packages,
            check=check,
            platform=platform,
        )
        return self._call(lambda invocation, _: lock(invocation, options))

    def run(
        self,
        cells: Names | None = None,
        *,
        matrix: Names | None = None,
        where: Names | None = None,
        strategy: Strategy | None = None,
        pytest_args: Names | None = None,
        jobs: int | None = None,
        locked: bool = False,
        failed: bool = False,
        no_cache: bool = False,
        strict: bool = False,
        fail_fast: bool = False,
        retries: int = 0,
        cold: bool = False,
        shard: str | None = None,
        durations: StrPath | None = None,
        scheduler: str | None = None,
        bundle: StrPath | None = None,
        on_event: OnEvent | None = None,
    ) -> Run:
        """Run the tests in the selected cells, and return the recorded run."""
        options = checked(
            RunOptions,
            selection=as_selection(cells, matrix, where),
            strategy=strategy,
            pytest_args=as_tuple("pytest_args", pytest_args),
            jobs=jobs,
            locked=locked,
            failed=failed,
            use_cache=not no_cache,
            strict=strict,
            fail_fast=fail_fast,
            retries=retries,
            cold=cold,
            shard=shard,
            durations=as_path("durations", durations),
            scheduler=scheduler,
            files=RunFiles(bundle=as_path("bundle", bundle)),
        )
        at_least("jobs", jobs, 1)
        at_least("retries", retries, 0)
        return self._call(lambda invocation, observer: run(invocation, options, observer), on_event)

    def watch(
        self,
        cells: Names | None = None,
        *,
        matrix: Names | None = None,
        where: Names | None = None,
        strategy: Strategy | None = None,
        pytest_args: Names | None = None,
        jobs: int | None = None,
        cold: bool = False,
        stop: threading.Event | None = None,
        on_event: OnEvent | None = None,
    ) -> Watched:
        """Run the tests, and again after each edit, until `on_event` or a thread sets `stop`."""
        options = checked(
            WatchOptions,
            selection=as_selection(cells, matrix, where),
            strategy=strategy,
            pytest_args=as_tuple("pytest_args", pytest_args),
            jobs=jobs,
            cold=cold,
        )
        at_least("jobs", jobs, 1)
        if not isinstance(stop, threading.Event | None):
            raise UsageError(f"stop takes a threading.Event, not {stop!r}")
        invocation = Invocation(str(self.path), stop or threading.Event())
        return call_job(lambda seen: watch(invocation, options, seen), invocation.cancel, on_event)

    @staticmethod
    def check(
        model: StrPath,
        *,
        on: Names | None = None,
        from_: Names | None = None,
        opset: int | None = None,
        inputs: StrPath | None = None,
        expected: StrPath | None = None,
        shape: Mapping[str, Sequence[int]] | None = None,
        rtol: float | None = None,
        atol: float | None = None,
        trust_model: bool = False,
        timeout: str = DEFAULT_TIMEOUT,
        save: StrPath | None = None,
        jobs: int | None = None,
        no_cache: bool = False,
        on_event: OnEvent | None = None,
    ) -> Checked:
        """Find where a model file works, and which operator breaks it. It needs no matrix file."""
        options = checked(
            CheckOptions,
            model=as_path("model", model),
            on=as_tuple("on", on),
            loaders=as_tuple("from_", from_),
            opset=opset,
            inputs=as_path("inputs", inputs),
            expected=as_path("expected", expected),
            shapes=shape or {},
            rtol=rtol,
            atol=atol,
            trust_model=trust_model,
            timeout=timeout,
            save=as_path("save", save),
            jobs=jobs,
            use_cache=not no_cache,
        )
        at_least("jobs", jobs, 1)
        at_least("opset", opset, 1)
        cancel = threading.Event()
        return call_job(lambda seen: check(options, RunFiles(), cancel, seen), cancel, on_event)

    def bisect(
        self,
        cell: str | None = None,
        *,
        matrix: Names | None = None,
        where: Names | None = None,
        package: str | None = None,
        good: str | None = None,
        bad: str | None = None,
        find_fix: bool = False,
        good_as_of: str | None = None,
        good_run: Run | str | None = None,
        good_freeze: StrPath | None = None,
        bad_freeze: StrPath | None = None,
        python: str | None = None,
        pytest_args: Names | None = None,
        no_cache: bool = False,
        on_event: OnEvent | None = None,
    ) -> Answer:
        """Find the release that broke a cell. A search that finds none says so in its `status`.

        A `package` such as "export.numpy" is one of a pair's producer.
        """
        options = checked(
            BisectOptions,
            selection=as_selection(cell, matrix, where),
            pytest_args=as_tuple("pytest_args", pytest_args),
            package=package,
            good=good,
            bad=bad,
            find_fix=find_fix,
            good_as_of=good_as_of,
            good_run=_name_of(good_run),
            good_freeze=as_text("good_freeze", good_freeze),
            bad_freeze=as_text("bad_freeze", bad_freeze),
            python=python,
            use_cache=not no_cache,
        )
        return self._call(
            lambda invocation, observer: bisect(invocation, options, observer), on_event
        )

    def downstream(
        self,
        projects: StrPath | Iterable[StrPath],
        *,
        against: str | None = None,
        python: str | None = None,
        matrix: str | None = None,
        on_event: OnEvent | None = None,
    ) -> Downstream:
        """Run each dependent's tests with your last release and with your working tree.

        This runs other people's code. A broken dependent is a result, and raises nothing.
        """
        options = checked(
            DownstreamOptions,
            projects=as_texts("projects", projects),
            against=against,
            python=python,
            matrix=matrix,
        )
        return self._call(
            lambda invocation, observer: downstream(invocation, options, observer), on_event
        )

    def coverage(
        self,
        *,
        run: RunName | None = None,
        fail_under: float | None = None,
        xml: StrPath | None = None,
    ) -> Coverage:
        """Combine the coverage of a run's cells, by default the last run's, and write its data."""
        options = checked(
            CoverageOptions, run=_name_of(run), fail_under=fail_under, xml=as_path("xml", xml)
        )
        return self._call(lambda invocation, _: coverage(invocation, options))

    def env(self, cell: str, *, path: StrPath | None = None) -> LastingEnvironment:
        """Make a lasting environment of a cell, by default in `.venv` beside the matrix file."""
        options = checked(EnvOptions, cell=cell, path=as_path("path", path))
        return self._call(lambda invocation, observer: make_env(invocation, options, observer.note))

    def exec(self, cell: str, command: Names) -> Executed:
        """Run a program with its arguments in a cell, and return its exit code and output."""
        options = checked(ExecOptions, cell=cell, command=as_tuple("command", command))
        return self._call(lambda invocation, observer: exec_in_cell(invocation, options, observer))

    def bounds(
        self,
        cells: Names | None = None,
        *,
        matrix: Names | None = None,
        where: Names | None = None,
        write: bool = False,
        pytest_args: Names | None = None,
        no_cache: bool = False,
        on_event: OnEvent | None = None,
    ) -> Bounds:
        """Test the project's lower bounds. With `write`, put the true ones in pyproject.toml."""
        options = checked(
            BoundsOptions,
            selection=as_selection(cells, matrix, where),
            pytest_args=as_tuple("pytest_args", pytest_args),
            write=write,
            use_cache=not no_cache,
        )
        return self._call(
            lambda invocation, observer: bounds(invocation, options, observer), on_event
        )

    def report(
        self,
        output: StrPath | None = None,
        *,
        format: Literal["html", "markdown", "junit", "json"] | None = None,
        run: RunName | None = None,
        cells: Names | None = None,
        matrix: Names | None = None,
        where: Names | None = None,
        columns: Mapping[str, Names] | None = None,
    ) -> Report:
        """Write a report of a run, by default the last. With no `output`, return it as `text`."""
        globs = {name: as_tuple("columns", given) for name, given in (columns or {}).items()}
        options = checked(
            ReportOptions,
            run=_name_of(run),
            selection=as_selection(cells, matrix, where),
            format=format,
            output=as_path("output", output),
            columns=globs,
        )
        return self._call(lambda invocation, _: report(invocation, options))

    def show(
        self,
        cells: Names | None = None,
        *,
        run: RunName | None = None,
        matrix: Names | None = None,
        where: Names | None = None,
        log: bool = False,
    ) -> ShownRun:
        """Return a recorded run, by default the last, with its failures grouped in `triage`."""
        selection = as_selection(cells, matrix, where)
        name = _name_of(run)
        return self._call(lambda invocation, _: show(invocation, name, selection, log)).document

    def diff(self, old: RunName | None = None, new: RunName | None = None) -> Diff:
        """Return what changed between two runs: by default the last, and the one before it."""
        return self._call(lambda invocation, _: diff_runs(invocation, _name_of(old), _name_of(new)))

    def _call(
        self, job: Callable[[Invocation, EventObserver], T], on_event: OnEvent | None = None
    ) -> T:
        invocation = Invocation(str(self.path))
        return call_job(lambda observer: job(invocation, observer), invocation.cancel, on_event)


def _name_of(run: RunName | None) -> str | None:
    return run.run if isinstance(run, Run) else as_text("run", run)
