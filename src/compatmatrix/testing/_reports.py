"""Every failure in one of pytest's reports, those that other plugins add to it included."""

import re
from typing import Any, Generator, List, Optional

import pytest

from ._failures import Failure, failure, failures_of

# How pytest-check lists the soft assertions of a test, and counts those that it does not list.
_CHECK = re.compile(r"FAILURE: (.*?)(?=FAILURE: |^-{60}$|\Z)", re.DOTALL | re.MULTILINE)
_CHECK_COUNT = re.compile(r"^Failed Checks: (\d+)$", re.MULTILINE)
_COLOUR = re.compile(r"\x1b\[\d+m")


class OriginalReport:
    """A plugin that sees each report as pytest made it, before another plugin can add to it."""

    def __init__(self) -> None:
        self._error: Optional[BaseException] = None
        self._longrepr: Any = None

    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_makereport(self, call: Any) -> Generator[None, Any, None]:
        outcome = yield
        if not outcome.excinfo and outcome.get_result().failed and call.excinfo:
            self._error = call.excinfo.value
            self._longrepr = outcome.get_result().longrepr

    def take_failures(self, report: Any) -> List[Failure]:
        """Return the failures of the finished report, and let go of the test's exception."""
        error = self._error
        longrepr = self._longrepr
        self._error = None
        self._longrepr = None
        if not report.failed:
            return []
        details = str(report.longrepr)
        if error is None:
            return _added("", details) or [failure(details, details)]
        found = failures_of(error, details)
        if report.longrepr is not longrepr:
            found += _added(str(longrepr), details)
        return found


def collection_failures(report: Any) -> List[Failure]:
    """Return the user's errors, without the wrapper in which pytest quotes their traceback."""
    details = str(report.longrepr)
    call = getattr(report, "call", None)
    if call is None or call.excinfo is None:
        return [failure(details, details)]
    return failures_of(unwrapped(call.excinfo.value), details)


def unwrapped(error: BaseException) -> BaseException:
    if type(error).__name__ in ("CollectError", "ConftestImportFailure"):
        return error.__cause__ or error.__context__ or error
    return error


def captured_output(report: Any) -> str:
    return "".join(text for _, text in report.sections)


def _added(before: str, after: str) -> List[Failure]:
    """Return what a plugin wrote into a report, such as soft assertions, as failures."""
    plain = _COLOUR.sub("", after)
    count = _CHECK_COUNT.search(plain)
    if count:
        checks = _CHECK.findall(plain[: count.start()])
        texts = ["AssertionError: FAILURE: " + check.strip() for check in checks]
        if int(count.group(1)) > len(checks):
            texts.append("AssertionError: more checks failed than pytest-check lists")
    else:
        known = set(before.splitlines())
        new_lines = [line for line in after.splitlines() if line not in known]
        texts = ["\n".join(new_lines).strip()]
    return [failure(text, after) for text in texts if text]
