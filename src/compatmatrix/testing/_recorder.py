"""The pytest plugin that tells the runner what happens in a cell. It judges nothing.

Events are JSON lines, appended unbuffered, so that they survive a crash. Under xdist each worker
writes its own. Marks on standard error cut the process's output into one piece a test.
"""

import faulthandler
import json
import os
import re
import signal
import sys
import time
from typing import Any, Dict, Generator, List, Optional

import pytest

from . import _items, _stages, _warmup
from ._current import cell
from ._failures import clip, error_text, needs_output
from ._shadowing import InstalledFirst, loaded_from_elsewhere
from .plugin import collection_error

# Bound now, because tests patch these.
_dumps, _write, _getpid = json.dumps, os.write, os.getpid
_clock = (time.monotonic,)  # In a tuple, where freezegun does not look.

with open(os.environ["COMPATMATRIX_ATTEMPT"], encoding="utf-8") as _file:
    _attempt = json.load(_file)
_events = os.open(_attempt["events"], os.O_WRONLY | os.O_APPEND | getattr(os, "O_BINARY", 0))
_stderr = os.dup(2)
_ids: Dict[str, str] = {}
_failed_reports = [0]
_select = set(_attempt["select"])


def _emit(event: str, **fields: Any) -> None:
    line = _dumps(dict(fields, event=event, pid=_getpid()), ensure_ascii=False, default=str)
    _write(_events, (line + "\n").encode("utf-8", "replace"))


def _mark(action: str) -> None:
    """Starts a piece of output ("+"), or ends it and keeps ("=") or drops ("-") it."""
    for stream in (sys.__stdout__, sys.__stderr__):
        if stream and not stream.closed:
            stream.flush()
    _write(_stderr, "\0{}{}{}.{}\0".format(_attempt["mark"], action, _getpid(), _Step.n).encode())


class _Step:
    """The test or file in hand."""

    n = 0
    started = 0.0
    failed = False

    @classmethod
    def start(cls, event: str, step_id: str) -> None:
        cls.n, cls.failed, cls.started = cls.n + 1, False, _clock[0]()
        _emit(event, id=step_id, piece="{}.{}".format(_getpid(), cls.n))

    @classmethod
    def finish(cls) -> None:
        _mark("=" if cls.failed else "-")
        _emit("finish", seconds=_clock[0]() - cls.started)


def _failure(error: Optional[BaseException], details: str) -> Dict[str, Any]:
    return {
        "error": error_text(error) if error is not None else clip(details),
        "stage": _stages.stage_of(error) if error is not None else None,
        "needs_output": error is not None and needs_output(error),
        "details": clip(details),
    }


def _skip_reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return "xfail: {}".format(report.wasxfail)
    reason = str(report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr)
    return reason[len("Skipped: ") :] if reason.startswith("Skipped: ") else reason


def _is_selected(test_id: str) -> bool:
    """Selecting a file, a folder, a class or a function selects what is in it."""
    if not _select or test_id in _select:
        return True
    return any(test_id[: end.start()] in _select for end in re.finditer(r"::|/|\[", test_id))


def _wants_file(path: str) -> bool:
    return _is_selected(path) or any(test_id.startswith(path + "::") for test_id in _select)


_warmup.begin()
InstalledFirst(_attempt["installed_first"]).install()
_stages.listeners.append(lambda name: _emit("stage", stage=name))
if sys.platform != "win32":
    faulthandler.register(signal.SIGUSR2, _stderr)
_emit("hello", packages=cell.packages, python=".".join(map(str, sys.version_info[:3])))


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests() -> Generator[None, Any, None]:
    outcome = yield
    wrapper = outcome.excinfo[1] if outcome.excinfo else None
    if wrapper is not None and type(wrapper).__name__ == "ConftestImportFailure":
        import traceback

        error = wrapper.__cause__ or wrapper.__context__ or wrapper
        details = "".join(traceback.format_exception(type(error), error, error.__traceback__))
        _emit("conftest", id=_items.file_id(wrapper.path), failure=_failure(error, details))


@pytest.hookimpl(hookwrapper=True)
def pytest_make_collect_report(collector: Any) -> Generator[None, Any, None]:
    is_session = isinstance(collector, pytest.Session)
    node_id = _items.node_id(collector)
    unwanted = isinstance(collector, pytest.File) and not _wants_file(node_id)
    if node_id in _attempt["ignore"] or (unwanted and not isinstance(collector, pytest.Package)):
        collector.collect = list
    if not is_session:
        _Step.start("collect", node_id)
        _mark("+")
    report = (yield).get_result()
    if report.failed:
        if is_session:
            _Step.start("collect", node_id)
        _Step.failed = True
        error = collection_error(report) if getattr(report, "call", None) else None
        _emit("report", outcome="failed", failure=_failure(error, str(report.longrepr)))
    elif report.skipped and not is_session:
        _emit("report", outcome="skipped", reason=_skip_reason(report))
    if report.failed or not is_session:
        _Step.finish()


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(config: Any, items: List[Any]) -> None:
    _ids.update((item.nodeid, _items.node_id(item)) for item in items)
    done = set(_attempt["done"])
    wanted = {n: _is_selected(i) and i not in done for n, i in _ids.items()}
    config.hook.pytest_deselected(items=[item for item in items if not wanted[item.nodeid]])
    items[:] = [item for item in items if wanted[item.nodeid]]


def pytest_collection_finish(session: Any) -> None:
    # Other plugins may have renamed, added or dropped items since they were selected.
    _ids.update((item.nodeid, _items.node_id(item)) for item in session.items)
    tests = [[_ids[i.nodeid], _items.marked_bugs(i), _items.guards(i)] for i in session.items]
    _emit("collected", tests=tests)
    _warmup.end()


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: Any) -> Generator[None, Any, None]:
    _Step.start("test", _ids.get(item.nodeid) or _items.node_id(item))
    outcome = yield
    if not outcome.excinfo:  # After pytest.exit() or a KeyboardInterrupt it has not finished.
        _Step.finish()


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_setup() -> Generator[None, Any, None]:
    _mark("+")
    yield


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_makereport(item: Any, call: Any) -> Generator[None, Any, None]:
    report = (yield).get_result()
    fixtures = getattr(item, "funcargs", None) or {}
    if call.when == "setup" and ("tmp_path" in fixtures or "tmpdir" in fixtures):
        _emit("temp", path=str(fixtures.get("tmp_path") or fixtures["tmpdir"]))
    if report.failed:
        error = call.excinfo.value if call.excinfo else None
        report.compatmatrix_failure = _failure(error, str(report.longrepr))


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_logreport(report: Any) -> Generator[None, Any, None]:
    ours = report.nodeid in _ids  # Not so in xdist's controller, which collects nothing.
    _failed_reports[0] += report.failed
    if ours:
        _record(report)
    if ours and report.failed:  # The "F" that pytest is about to print is not the test's output.
        _mark("=")
    yield
    if ours and report.failed:
        _mark("+")


def _record(report: Any) -> None:
    if report.failed:
        _Step.failed = True
        failure = getattr(report, "compatmatrix_failure", None)
        # pytest 9 fails a passed parent for its subtests, which have been reported themselves.
        if failure or "failed subtest" not in str(report.longrepr):
            _emit(
                "report", outcome="failed", failure=failure or _failure(None, str(report.longrepr))
            )
    elif report.skipped:
        _emit("report", outcome="skipped", reason=_skip_reason(report))
    elif report.when == "call" or not report.passed:
        _emit("report", outcome=report.outcome)


def pytest_collectreport(report: Any) -> None:
    _failed_reports[0] += report.failed


@pytest.hookimpl(trylast=True)
def pytest_sessionfinish(session: Any) -> None:
    # So pytest-cov fails a session, which the exit code cannot show once a known bug has failed.
    if session.testsfailed > _failed_reports[0]:
        _emit("objection")


@pytest.hookimpl(trylast=True)
def pytest_unconfigure() -> None:
    _emit("goodbye", shadowed=loaded_from_elsewhere(_attempt["under_test"]))
