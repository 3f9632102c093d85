"""Makes a known bug an expected failure, so that pytest does not count it.

`-x` then goes on past it, and pytest's exit code still tells whether anything else failed. In a
cell the runner is sent the failures all the same, and it has the last word.
"""

import contextlib
import re
import signal
import sys
import threading
import warnings
from typing import Any, Dict, Generator, Iterator, List, Optional, Set

import pytest

from ..shared.bug_scope import BugIndex, stage_fits
from . import _items
from ._failures import Failure
from ._reports import OriginalReport, captured_output, collection_failures

Bug = Dict[str, Any]
_PATTERN_SECONDS = 1


class StaleKnownBugWarning(UserWarning):
    """A test passed although a known bug says that it fails here."""


def describe(bug: Bug) -> str:
    link = " ({})".format(bug["url"]) if bug.get("url") else ""
    return "known bug {}: {}{}".format(bug["id"], bug.get("title", ""), link)


class Excuses:
    """A plugin. It leaves each report's failures on it as `compatmatrix_failures`."""

    def __init__(self, config: Any, bugs: List[Bug], has_runner: bool) -> None:
        self._config = config
        self._bugs = {bug["id"]: bug for bug in bugs}
        self._index = BugIndex({bug["id"]: bug["tests"] for bug in bugs})
        self._has_runner = has_runner
        self._original = OriginalReport()
        self._too_slow: Set[str] = set()

    def pytest_collection_finish(self) -> None:
        """Register the two plugins that see a report first and last.

        This is done late, since the last wrapper that asks to be innermost or outermost wins.
        """
        manager = self._config.pluginmanager
        if not manager.is_registered(self._original):
            manager.register(self._original)
            manager.register(_FinishedReport(self))

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        outcome = yield
        if outcome.excinfo or not outcome.get_result().failed:
            return
        report = outcome.get_result()
        report.compatmatrix_failures = collection_failures(report)
        path = _items.node_id(collector)
        bug = self._excuse(report, self._index.covering(path, [], is_file=True))
        if bug:
            report.outcome = "skipped"
            report.longrepr = (path, 1, describe(bug))

    def read_report(self, item: Any, report: Any) -> None:
        failures = self._original.take_failures(report)
        if failures:
            report.compatmatrix_failures = failures
            test_id = _items.node_id(item)
            covering = self._index.covering(test_id, _items.marked_bugs(item), is_file=False)
            bug = self._excuse(report, covering)
            if bug:
                report.outcome = "skipped"
                report.wasxfail = describe(bug)
        elif report.passed and report.when == "call" and not self._has_runner:
            named = self._index.naming(_items.node_id(item), _items.marked_bugs(item))
            if named:
                message = "passed despite " + describe(self._bugs[named[0]])
                warnings.warn(StaleKnownBugWarning(message), stacklevel=1)

    def _excuse(self, report: Any, covering: List[str]) -> Optional[Bug]:
        """Return the bug of the first failure, if every failure of the report has one."""
        if self._has_runner and self._config.getoption("usepdb", False):
            return None  # pytest opens no debugger on an expected failure.
        bugs = [self._bugs[bug_id] for bug_id in covering]
        found = []
        for failure in report.compatmatrix_failures:
            explaining = (bug for bug in bugs if self._explains(bug, failure, report))
            found.append(next(explaining, None))
        return found[0] if all(found) else None

    def _explains(self, bug: Bug, failure: Failure, report: Any) -> bool:
        """Return whether the bug explains the failure, and True where only the runner can tell."""
        if bug.get("action") == "skip" or not stage_fits(bug.get("stage"), failure["stage"]):
            return False
        texts = [failure["error"]]
        if failure["needs_output"]:
            if self._has_runner and self._config.getoption("capture", "no") != "fd":
                return True
            texts.append(captured_output(report))
        if bug["id"] not in self._too_slow:
            try:
                with _time_limit(_PATTERN_SECONDS):
                    return any(re.search(bug["error"], text) for text in texts)
            except (TimeoutError, re.error):  # An old Python lacks some of today's syntax.
                self._too_slow.add(bug["id"])
                note = "the error pattern of {} took too long and was given up; simplify it"
                report.sections.append(("compatmatrix", note.format(bug["id"])))
        return self._has_runner


class _FinishedReport:
    """A plugin that sees each report after every other plugin has."""

    def __init__(self, excuses: Excuses) -> None:
        self._excuses = excuses

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any) -> Generator[None, Any, None]:
        outcome = yield
        if not outcome.excinfo:
            self._excuses.read_report(item, outcome.get_result())


@contextlib.contextmanager
def _time_limit(seconds: float) -> Iterator[None]:
    """Raise TimeoutError after this much processor time. SIGALRM is left to pytest-timeout."""
    if sys.platform == "win32" or threading.current_thread() is not threading.main_thread():
        yield
        return

    def give_up(*_: object) -> None:
        raise TimeoutError

    earlier = signal.signal(signal.SIGVTALRM, give_up)
    signal.setitimer(signal.ITIMER_VIRTUAL, seconds)
    try:
        yield
    finally:
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        signal.signal(signal.SIGVTALRM, earlier)
