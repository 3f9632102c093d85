"""A cell's tests: pytest is started again after each crash, until every test has a result."""

import posixpath
import time
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from msgspec.structs import replace
from packaging.utils import canonicalize_version

from compatmatrix.execute import kept_files
from compatmatrix.execute.attempt import Attempt
from compatmatrix.execute.events import Events
from compatmatrix.execute.foreground import ForegroundAttempt
from compatmatrix.execute.job import Progress
from compatmatrix.execute.launch import Launch
from compatmatrix.execute.output import HeadAndTail
from compatmatrix.files import digest
from compatmatrix.redaction import HIDDEN
from compatmatrix.results.record import (
    PASSING_OUTCOMES,
    RED_OUTCOMES,
    CellResult,
    Status,
    TestResult,
)
from compatmatrix.results.verdicts import Judge


class Suite:
    def __init__(
        self, launch: Launch, blank: CellResult, log: HeadAndTail, progress: Progress
    ) -> None:
        self._launch, self._job, self._log, self._progress = launch, launch.job, log, progress
        self._cell = blank
        self._deadline = time.monotonic() + self._job.timeout
        self._attempts, self._file_budget = 0, kept_files.MAX_BYTES
        self._trouble: tuple[Status, str] | None = None
        self._shadowed: dict[str, str] = {}

    def run(self) -> CellResult:
        job = self._job
        # A recorded id with a secret taken out of it stands for every case of its function.
        tests = self._to_the_end([i.partition("[")[0] if HIDDEN in i else i for i in job.select])
        for _ in range(job.retries):
            red = [t.id for t in tests.values() if t.outcome in RED_OUTCOMES and not t.collection]
            if not red or self._trouble:
                break
            for test_id, again in self._to_the_end(red).items():
                if test_id in red and again.outcome in PASSING_OUTCOMES:
                    tests[test_id] = replace(tests[test_id], outcome="flaky")
        warnings = tuple(
            f"{name} was imported from {path}, not from the environment"
            for name, path in sorted(self._shadowed.items())
        )
        self._cell = replace(self._cell, warnings=self._cell.warnings + warnings)
        return self._judge().tested(self._with_public_ids(tests.values()), self._trouble)

    def _judge(self) -> Judge:
        return Judge(self._cell, self._job.bugs, self._job.aliases)

    def _to_the_end(self, select: Sequence[str]) -> dict[str, TestResult]:
        tests: dict[str, TestResult] = {}
        while True:
            done = [t.id for t in tests.values() if t.outcome != "not-run"]
            attempt, events = self._attempt(select, done, tests)
            waiting = any(test.outcome == "not-run" for test in tests.values())
            reported = [t for t in tests.values() if t.outcome != "not-run" and t.id[:1] != "<"]
            moved_on = bool({test.id for test in reported} - set(done))
            # An orderly stop after a red test is the user's -x. After a known bug it is not.
            stopped = attempt.orderly and any(t.outcome in RED_OUTCOMES for t in reported)
            unfinished = waiting or (events.collected is None and not attempt.orderly)
            if self._trouble or stopped or not (unfinished and moved_on):
                return tests

    def _attempt(
        self, select: Sequence[str], done: list[str], tests: dict[str, TestResult]
    ) -> tuple[Attempt, Events]:
        ignore = [t.id for t in tests.values() if t.collection and t.outcome in RED_OUTCOMES]
        finished = sum(not tests[test_id].collection for test_id in done)
        checked = False

        def inspect(events: Events) -> str | None:
            nonlocal checked
            if events.collected:
                total = finished + len(events.collected)
                self._progress(f"test {min(finished + len(events.closed) + 1, total)} of {total}")
            if events.hello and not checked:
                checked, hello = True, events.hello
                self._cell = replace(self._cell, packages=hello["packages"], python=hello["python"])
                return self._mismatch(hello["packages"], hello["python"])
            return None

        self._progress("collecting")
        self._attempts += 1
        kind = ForegroundAttempt if self._job.foreground else Attempt
        attempt = kind(self._launch, self._attempts, self._log, self._deadline)
        events = attempt.run(select, done, ignore, inspect)
        self._trouble = attempt.trouble and (
            attempt.trouble[0],
            self._launch.redact(attempt.trouble[1]),
        )
        self._cell = replace(
            self._cell, peak_memory=max(self._cell.peak_memory, attempt.peak_memory)
        )
        self._shadowed |= events.shadowed
        self._take_results(attempt, events, tests)
        return attempt, events

    def _take_results(self, attempt: Attempt, events: Events, tests: dict[str, TestResult]) -> None:
        collected, judge = events.collected or {}, self._judge()
        for test_id, (marks, guards) in collected.items():
            tests.setdefault(test_id, TestResult(test_id, "not-run", marks=marks, guards=guards))
        for step in events.closed:
            if step.id in tests and tests[step.id].outcome in RED_OUTCOMES:
                continue
            bad = step.outcome() in RED_OUTCOMES
            raw = step.result(
                attempt.output_of(step) if bad else "", *collected.get(step.id, ((), ()))
            )
            tests[step.id] = self._redacted(judge.test(raw, self._job.audit))
            if step.temp and tests[step.id].outcome in RED_OUTCOMES:
                self._keep_files(step.id, Path(step.temp))
        for test_id in [step.id for step in events.closed if events.collected is None]:
            folder, _, name = test_id.rpartition("/")
            if name == "conftest.py" and tests[test_id].outcome == "known-bug":
                # pytest stopped there, and the bug says nothing of the tests in other folders.
                for path in map(posixpath.normpath, self._job.cell.tests or ["."]):
                    if folder.strip("./") and not f"{path}/".startswith(f"{folder}/"):
                        tests[path] = TestResult(path, "not-run", collection=True)
        self._cell = replace(
            self._cell, warnings=tuple(dict.fromkeys(self._cell.warnings + judge.slow_patterns()))
        )

    def _keep_files(self, test_id: str, temp: Path) -> None:
        hide = self._launch.redact
        # pytest names the folder after the test, parameters and all.
        name = temp.name if hide.test_id(test_id) == test_id else f"test_{digest(test_id)[:4]}"
        into = self._launch.folder / "files" / name
        self._file_budget = kept_files.keep_files(temp, into, self._file_budget, hide)

    def _with_public_ids(self, tests: Iterable[TestResult]) -> list[TestResult]:
        named: dict[str, TestResult] = {}
        for test in tests:
            shown = self._launch.redact.test_id(test.id)
            shown = shown if shown not in named else f"{shown[:-1]}-{len(named)}]"
            named[shown] = replace(test, id=shown)
        return list(named.values())

    def _redacted(self, test: TestResult) -> TestResult:
        hide = self._launch.redact
        failures = tuple(
            replace(f, error=hide(f.error), details=hide(f.details)) for f in test.failures
        )
        message, output = hide(test.message), hide(test.output)
        return replace(test, message=message, output=output, failures=failures)

    def _mismatch(self, packages: Mapping[str, str], python: str) -> str | None:
        """The test process must see the lock, the whole lock and nothing else."""
        lock = self._job.lock
        if not f"{python}.".startswith(f"{lock.python}."):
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
