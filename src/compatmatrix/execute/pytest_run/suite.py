"""A cell's tests, from the first pytest process to the cell's result.

One pytest session gives the verdict. Another process starts only after a test has been red: to
run the tests that a crash left over, or to retry.
"""

import time
from collections.abc import Mapping
from pathlib import Path

from msgspec.structs import replace
from packaging.utils import canonicalize_version

from compatmatrix.execute.job import Progress, blank_result
from compatmatrix.execute.launch import Launch
from compatmatrix.execute.output import HeadAndTail
from compatmatrix.execute.pytest_run.attempt import Attempt
from compatmatrix.execute.pytest_run.ending import Ending, Trouble
from compatmatrix.execute.pytest_run.events import Task
from compatmatrix.execute.pytest_run.foreground import ForegroundAttempt
from compatmatrix.execute.pytest_run.produced import Produced
from compatmatrix.execute.pytest_run.published import Publisher
from compatmatrix.execute.pytest_run.session import Session
from compatmatrix.execute.pytest_run.tally import Tally
from compatmatrix.execute.warm.starts import WarmStarts
from compatmatrix.history.artifacts import ArtifactStore
from compatmatrix.redaction import HIDDEN
from compatmatrix.results.record import PASSING_OUTCOMES, RED_OUTCOMES, CellResult
from compatmatrix.results.verdicts import Judge
from compatmatrix.shared.pythons import is_instance


class Suite:
    def __init__(self, launch: Launch, log: HeadAndTail, progress: Progress) -> None:
        self._launch = launch
        self._job = launch.job
        self._log = log
        self._progress = progress
        self._cell = blank_result(launch.job)
        self._publisher = Publisher(launch.redact, launch.folder)
        self._produced = Produced(ArtifactStore(launch.cache))
        self._deadline = time.monotonic() + self._job.timeout
        self._attempts = 0
        self._trouble: Trouble | None = None
        self._use_checkout = launch.under_test.tests_are_in_the_project
        self._measures_coverage = False
        self._warm: WarmStarts | None = None
        """What forks the next process, if it is not to start plainly."""

    def run(self) -> CellResult:
        # A recorded id with a secret taken out of it stands for every case of its function.
        select = tuple(i.partition("[")[0] if HIDDEN in i else i for i in self._job.select)
        task = Task(select=select)
        tally = self._to_the_end(task)
        was_red = bool(tally.red())
        self._retry(task, tally)
        was_whole = not (tally.waiting() or tally.was_restarted)
        if was_red and not (tally.red() or was_whole or self._trouble):
            tally = self._whole_again(task, tally)
        self._before_verdict(task, tally)
        trouble = self._trouble or tally.complaint or tally.objection
        if trouble:
            trouble = trouble[0], self._launch.redact(trouble[1])
        tests = self._produced.keep(tally.tests.values())
        has_gaps = self._job.supply is not None and self._job.supply.has_gaps
        result = self._judge().tested(self._publisher.results(tests), trouble, has_gaps)
        artifacts = sorted(self._produced.artifacts, key=lambda artifact: artifact.name)
        return replace(result, artifacts=tuple(artifacts))

    def _retry(self, task: Task, tally: Tally) -> None:
        """Run the red tests again, and mark as flaky those that then pass."""
        for _ in range(self._job.retries):
            red = tuple(test.id for test in tally.red() if not test.collection)
            if not red or self._trouble:
                return
            again = self._to_the_end(self._task_for(red, task, tally))
            for test_id in red:
                if test_id in again.tests and again.tests[test_id].outcome in PASSING_OUTCOMES:
                    tally.tests[test_id] = replace(tally.tests[test_id], outcome="flaky")
            # A retry that crashes at exit, or that a plugin fails, is no pass.
            for test in again.red():
                if test.collection:
                    tally.add(test)
            tally.complaint = tally.complaint or again.complaint
            if tally.objection:
                tally.objection = again.objection

    def _whole_again(self, task: Task, first: Tally) -> Tally:
        """Every red test was flaky, but `-x` or a crash cut the session short: run a whole one."""
        task = replace(task, earlier=first.collected, ignore_maxfail=True)
        tally = self._to_the_end(task)
        self._retry(task, tally)
        for test in first.tests.values():
            now = tally.tests.get(test.id)
            if test.outcome == "flaky" and now and now.outcome in PASSING_OUTCOMES:
                tally.tests[test.id] = test
        return tally

    def _to_the_end(self, task: Task) -> Tally:
        """Run a task, in a new process after each crash, until every test has a result."""
        tally = Tally()
        while True:
            reported = tally.reported()
            ending, session = self._attempt(task, tally)
            is_unfinished = bool(tally.waiting()) or session.collected is None
            if self._trouble or ending.by_pytest or not is_unfinished:
                return tally
            if tally.reported() == reported:  # Another process would die in the same place.
                return tally
            self._before_restart(task, tally)
            tally.was_restarted = True
            task = replace(
                task,
                earlier=task.earlier or tally.collected,
                only=tally.waiting() if tally.collected else task.only,
                ignore=tuple(test.id for test in tally.red() if test.collection),
                append_coverage=self._measures_coverage,
            )

    def _before_restart(self, task: Task, tally: Tally) -> None:
        """A process has died, and another is about to run the tests that it left."""

    def _before_verdict(self, task: Task, tally: Tally) -> None:
        """Every test has its result."""

    def _task_for(self, only: tuple[str, ...], task: Task, tally: Tally) -> Task:
        """Return the task of running some of the tests again."""
        return replace(
            task,
            earlier=task.earlier or tally.collected,
            only=only,
            ignore_maxfail=True,
            append_coverage=self._measures_coverage,
        )

    def _attempt(self, task: Task, tally: Tally) -> tuple[Ending, Session]:
        finished = len(tally.collected) - len(tally.waiting())
        self._progress("collecting")
        self._attempts += 1
        kind = ForegroundAttempt if self._job.foreground else Attempt
        attempt = kind(self._launch, self._attempts, self._log, self._deadline)
        task = replace(task, use_checkout=self._use_checkout)
        ending = attempt.run(task, lambda session: self._inspect(session, finished), self._warm)
        session = attempt.session
        if session.needs_checkout and not self._use_checkout:
            self._use_checkout = True
            self._log.write(b"\nStarting again, with the project imported from the checkout.\n")
            return self._attempt(task, tally)
        self._measures_coverage |= bool(session.started and session.started.measures_coverage)
        peak_memory = max(self._cell.peak_memory, attempt.peak_memory)
        self._cell = replace(self._cell, peak_memory=peak_memory)
        for name, path in sorted(session.shadowed.items()):
            self._warn(f"{name} was imported from {path}, not from the environment")
        self._take_results(attempt, tally)
        self._take_ending(ending, session, tally)
        return ending, session

    def _inspect(self, session: Session, finished: int) -> str | None:
        """Show progress, and return a reason to stop if the environment is the wrong one."""
        if session.collected:
            total = finished + len(session.collected)
            self._progress(f"test {min(finished + len(session.closed) + 1, total)} of {total}")
        hello = session.hello
        if hello is None or hello.packages is self._cell.packages:
            return None
        self._cell = replace(self._cell, packages=hello.packages, python=hello.python)
        return self._mismatch(hello.packages, hello.python)

    def _take_results(self, attempt: Attempt, tally: Tally) -> None:
        collected = attempt.session.collected or {}
        judge = self._judge()
        tally.expect(collected.values())
        for step in attempt.session.closed:
            output = attempt.output_of(step) if step.outcome() in RED_OUTCOMES else ""
            result = judge.test(step.result(output, collected.get(step.id)), self._job.audit)
            self._produced.note(step)
            if tally.add(result) and step.temp and result.outcome in RED_OUTCOMES:
                self._publisher.keep_files(step.id, Path(step.temp))
        for warning in judge.slow_patterns():
            self._warn(warning)

    def _take_ending(self, ending: Ending, session: Session, tally: Tally) -> None:
        self._trouble = ending.trouble
        tally.objection = ending.objection
        if not (ending.red_tests_explain_it and tally.red()):
            tally.complaint = tally.complaint or ending.complaint
        if session.collected is None and ending.by_pytest:
            tally.note_unreached(self._job.cell.tests or ["."])
        missing = tally.missing(i for i in session.unmatched if i in self._job.required)
        if missing and not self._trouble:
            self._trouble = "error", f"no test matches {', '.join(missing)}"

    def _judge(self) -> Judge:
        return Judge(self._cell, self._job.bugs, self._job.aliases)

    def _warn(self, warning: str) -> None:
        if warning not in self._cell.warnings:
            self._cell = replace(self._cell, warnings=(*self._cell.warnings, warning))

    def _mismatch(self, packages: Mapping[str, str], python: str) -> str | None:
        """The test process must see the lock, the whole lock and nothing else."""
        lock = self._job.lock
        if not is_instance(python, lock.python):
            return f"the tests started on Python {python}, not {lock.python}"
        unpinned = {*lock.urls, *(wheel.name for wheel in self._launch.recipe.wheels)}
        seen = {name: version for name, version in packages.items() if name not in unpinned}
        wrong = [
            f"{name} is {seen.get(name, 'absent')}, not {lock.pins.get(name, 'absent')}"
            for name in sorted(seen.keys() | lock.pins.keys())
            if canonicalize_version(seen.get(name, ""))
            != canonicalize_version(lock.pins.get(name, ""))
        ]
        return f"the environment does not match its lock: {', '.join(wrong)}" if wrong else None
