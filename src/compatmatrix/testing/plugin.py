"""The pytest plugin behind the decorators. Installing compatmatrix enables it."""

import difflib
import os
import re
import warnings
from typing import Any, Dict, Generator, List

import pytest

from . import _items
from ._coverage import may_name_file, stage_fits
from ._current import cell
from ._failures import error_text, needs_output
from ._stages import stage_of

_applicable: List[Dict[str, Any]] = []


class StaleKnownBugWarning(UserWarning):
    """A test passed although a known bug says that it fails here."""


def pytest_configure(config: Any) -> None:
    config.addinivalue_line("markers", "known_bug(*ids): entries of known-bugs.toml on this test")
    paths = [os.path.abspath(str(argument).split("::")[0]) for argument in config.args]
    cell._search_from = [os.getcwd(), *paths]
    try:
        _applicable[:] = [bug for bug in cell._settings["bugs"] if cell.matches(*bug["when"])]
    except (OSError, ValueError) as error:
        raise pytest.UsageError("compatmatrix: {}".format(error)) from None


def pytest_collection_modifyitems(items: List[Any]) -> None:
    known = [bug["id"] for bug in cell._settings["bugs"]]
    skips = [bug for bug in _applicable if bug.get("action") == "skip"]
    for item in items:
        guards = _items.guards(item)
        for bug_id in _items.marked_bugs(item) + [g["bug"] for g in guards if g["bug"]]:
            if bug_id not in known:
                raise pytest.UsageError(_unknown_bug(item, bug_id, known))
        if cell._settings["audit"]:
            continue
        reasons = [_describe(bug) for bug in _items.bugs_naming(item, skips)] if skips else []
        reasons += [g["reason"] for g in guards if g["route"] and g["fires"]]
        if reasons:
            item.add_marker(pytest.mark.skip(reason=reasons[0]))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Generator[None, Any, None]:
    """Under plain pytest a known bug is an expected failure. In a cell the runner decides."""
    report = (yield).get_result()
    if cell.id is not None or not _applicable:
        return
    named = _items.bugs_naming(item, _applicable)
    if report.failed and call.excinfo:
        for bug in named + [bug for bug in _applicable if not bug["tests"]]:
            if _explains(bug, call.excinfo.value, report):
                report.outcome, report.wasxfail = "skipped", _describe(bug)
                break
    elif report.passed and report.when == "call" and named:
        warnings.warn(StaleKnownBugWarning("passed despite " + _describe(named[0])), stacklevel=1)


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: Any) -> Generator[None, Any, None]:
    report = (yield).get_result()
    if cell.id is not None or not report.failed:
        return
    path = _items.node_id(collector)
    for bug in list(_applicable):
        covers = not bug["tests"] or may_name_file(bug["tests"], path)
        if covers and _explains(bug, collection_error(report), report):
            report.outcome, report.longrepr = "skipped", (path, 1, _describe(bug))
            break


def collection_error(report: Any) -> BaseException:
    """The user's exception, without the wrapper in which pytest quotes its traceback."""
    error: BaseException = report.call.excinfo.value
    if type(error).__name__ in ("CollectError", "ConftestImportFailure"):
        return error.__cause__ or error.__context__ or error
    return error


def _explains(bug: Dict[str, Any], error: BaseException, report: Any) -> bool:
    if bug.get("action") == "skip" or not stage_fits(bug.get("stage"), stage_of(error)):
        return False
    printed = [text for _, text in report.sections] if needs_output(error) else []
    try:
        return any(_search(bug["error"], text) for text in [error_text(error), *printed])
    except TimeoutError:
        _applicable[:] = [other for other in _applicable if other is not bug]
        note = "the error pattern of {} took too long and was given up; simplify it"
        report.sections.append(("compatmatrix", note.format(bug["id"])))
        return False


def _search(pattern: str, text: str) -> Any:
    try:
        import regex
    except ImportError:  # It comes with compatmatrix, but not with an exported copy of this folder.
        return re.search(pattern, text)
    return regex.search(pattern, text, timeout=1)


def _describe(bug: Dict[str, Any]) -> str:
    link = " ({})".format(bug["url"]) if bug.get("url") else ""
    return "known bug {}: {}{}".format(bug["id"], bug.get("title", ""), link)


def _unknown_bug(item: Any, bug_id: str, known: List[str]) -> str:
    close = difflib.get_close_matches(str(bug_id), known, n=1)
    advice = "did you mean {!r}?".format(close[0]) if close else "add it to known-bugs.toml"
    return "{}: unknown bug id {!r}; {}".format(_items.node_id(item), bug_id, advice)
