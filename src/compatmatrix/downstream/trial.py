"""Tests one dependent with both sides. This runs its code, so only the worker calls it."""

import shutil
from collections.abc import Callable
from pathlib import Path

from msgspec.structs import replace

from compatmatrix.downstream.answer import Breakage, Dependent
from compatmatrix.downstream.comparison import (
    Comparison,
    compare,
    has_passing_test,
    require_passing_test,
)
from compatmatrix.downstream.dependent_cell import DependentCell, dependent_cell
from compatmatrix.downstream.sides import Side, SideLocker
from compatmatrix.downstream.task import Doing, Message, Said, Task
from compatmatrix.errors import CancelledError, NoVerdictError, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import make_job
from compatmatrix.files import relative_path, write_whole
from compatmatrix.results.record import CellResult
from compatmatrix.scaffold.plain import find_matrix
from compatmatrix.words import counted

# Old suites have tests that fail on both sides, and those must not hide the rest.
_RUN_EVERYTHING = ("--continue-on-collection-errors", "--maxfail=0")


class Trial:
    def __init__(self, task: Task, engine: Engine, send: Callable[[Message], None]) -> None:
        self._task = task
        self._engine = engine
        self._send = send
        self._found = task.dependent
        """It gains each fact as that is learnt, so a trial that stops early still reports them."""
        self._original = Path(task.work, "original")
        self._runs = 0

    def run(self) -> Dependent:
        try:
            return self._test()
        except (NoVerdictError, UsageError, OSError) as error:
            if isinstance(error, NoVerdictError) and error.log:
                self._keep_log("install.log", error.log)
            return replace(self._found, status="not-tested", message=str(error))

    def _test(self) -> Dependent:
        upstream = self._task.upstream
        ignored = shutil.ignore_patterns(".git")
        shutil.copytree(self._engine.root, self._original, symlinks=True, ignore=ignored)
        dependent = self._find_tests()

        self._send(Doing("resolving"))
        locker = SideLocker(self._engine.resolver, dependent, upstream)
        release, baseline = self._baseline(dependent, locker)
        tree = locker.tree(release)
        self._note_forcing(tree, f"the tree ({upstream.tree_version})")
        self._found = replace(self._found, moved=locker.moves(release.lock, tree.lock))

        comparison = compare(
            baseline,
            with_release=lambda: self._run_side(dependent, release, "release"),
            with_tree=lambda: self._run_side(dependent, tree, "tree"),
        )
        self._found = replace(
            self._found, flaky=comparison.flaky, no_longer_run=comparison.no_longer_run
        )
        if comparison.regressions:
            return self._broken(comparison)
        if comparison.gap:
            raise NoVerdictError(comparison.gap)
        if not locker.is_required():
            raise NoVerdictError(f"neither it nor its tests require {upstream.name}")
        message = f"no regression in {counted(comparison.passed_with_release, 'passing test')}"
        if comparison.failed_with_release:
            message += f"; {comparison.failed_with_release:,} already failed with the release"
        return replace(self._found, status="passed", message=message)

    def _find_tests(self) -> DependentCell:
        self._send(Doing("finding its tests"))
        matrix = find_matrix(self._engine)
        notes = matrix.notes + [f"Not carried over: {what}" for what in matrix.not_carried]
        name = matrix.declared.name or self._found.name
        self._found = replace(self._found, name=name, notes=notes)
        dependent = dependent_cell(self._engine, matrix, self._task)
        self._found = replace(self._found, notes=notes + dependent.notes)
        for wheel in dependent.wheels:
            if wheel.local.path == ".":
                self._found = replace(self._found, name=wheel.name, version=wheel.version)
        return dependent

    def _baseline(self, dependent: DependentCell, locker: SideLocker) -> tuple[Side, CellResult]:
        """Return the release's side and its result, which has a passing test.

        A suite seldom caps pytest, and an old one may not even load in the newest.
        """
        upstream = self._task.upstream
        release = locker.release()
        self._note_forcing(release, f"{upstream.name} {upstream.release}")
        result = self._run_side(dependent, release, "release")
        if not has_passing_test(result):
            for older in locker.with_older_pytests(release):
                pytest = f"pytest {older.lock.pins['pytest']}"
                self._send(Said(f"has no passing test; trying {pytest}"))
                other = self._run_side(dependent, older, "release")
                if has_passing_test(other):
                    note = f"Used {pytest}, since no test passes with a later one."
                    self._found = replace(self._found, notes=[*self._found.notes, note])
                    return older, other
        require_passing_test(result)
        return release, result

    def _note_forcing(self, side: Side, what: str) -> None:
        if side.forced_past:
            sentence = f"{what} was forced past {side.forced_past}"
            self._found = replace(self._found, forced=[*self._found.forced, sentence])

    def _run_side(self, dependent: DependentCell, side: Side, label: str) -> CellResult:
        self._runs += 1
        self._restore_files()
        cell = replace(dependent.cell, spec=side.spec)
        job = replace(make_job(dependent.config, cell, side.lock), pytest_args=_RUN_EVERYTHING)
        folder = Path(self._task.work, f"run-{self._runs}")
        result = self._engine.cell_runner.run(job, folder, lambda text: self._send(Doing(text)))
        if result.status == "cancelled":
            raise CancelledError("interrupted")
        if (folder / "log.txt").is_file():
            self._keep_log(f"{self._runs}-{label}.log", (folder / "log.txt").read_bytes())
        if result.stage == "install":
            raise NoVerdictError(f"it cannot be installed with the {label}: {result.message}")
        self._send(Said(f"with the {label}: {result.message}"))
        return result

    def _restore_files(self) -> None:
        """Give each run the same files at the same path, whatever the run before it wrote."""
        root = self._engine.root
        used = root.rename(Path(self._task.work, f"used-{self._runs}"))
        shutil.copytree(self._original, root, symlinks=True)
        # A clone keeps its history. In a folder's copy, .git only points to the user's repository.
        if (used / ".git").is_dir():
            (used / ".git").rename(root / ".git")

    def _keep_log(self, name: str, content: str | bytes) -> None:
        path = Path(self._task.logs, name)
        write_whole(path, content)
        self._found = replace(self._found, logs=[*self._found.logs, relative_path(path)])

    def _broken(self, comparison: Comparison) -> Dependent:
        by_error: dict[str, list[str]] = {}
        for test_id, error in comparison.regressions.items():
            by_error.setdefault(error, []).append(test_id)
        errors = [Breakage(error, tests) for error, tests in by_error.items()]
        return replace(
            self._found,
            status="broken",
            message=counted(len(comparison.regressions), "regression"),
            regressions=list(comparison.regressions),
            errors=sorted(errors, key=lambda breakage: -len(breakage.tests)),
        )
