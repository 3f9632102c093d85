"""The pytest plugin that tells the runner what happens in a cell, and carries out its orders."""

import faulthandler
import os
import sys
from typing import Any, Generator, List, Optional

import pytest

from ..shared.pythons import running_python
from . import _artifacts, _items, _measurements, _shadowing, _stages
from ._capture import KeptCapture
from ._channel import Channel
from ._current import cell
from ._failures import clip, failure, with_traceback
from ._reports import captured_output, unwrapped
from ._selection import Selection

Wrapper = Generator[None, Any, None]
_OUTPUT_LIMIT = 32 * 2**10


class _Session:
    """What is known of this process's session so far."""

    failed_reports = 0
    failures_set_the_exit_code = False
    exit_code: Optional[int] = None


_channel = Channel()
_orders = _channel.orders
_capture = KeptCapture(_orders["captures"])
_selection = Selection(_orders["select"], _orders["earlier"], _orders["only"])
_checkouts = _orders["checkouts"]
_ignored = set(_orders["ignore"])

if _orders["use_checkout"]:
    _shadowing.CheckoutFirst(_checkouts).install()
_shadowing.InstalledFirst(_orders["installed_first"]).install()
_stages.listeners.append(lambda name: _channel.emit("stage", stage=name))
_artifacts.listeners.append(lambda name, path: _channel.emit("produced", name=name, path=path))
_measurements.listeners.append(lambda name, x: _channel.emit("measured", name=name, value=x))
faulthandler.enable(_channel.stderr)
if sys.platform != "win32":
    faulthandler.register(_orders["stack_signal"], _channel.stderr)
_channel.emit("hello", packages=cell.packages, python=running_python())


# Start-up


def pytest_addoption(parser: Any) -> None:
    # Only the default changes. `-o cache_dir` would be an unknown option without the cache plugin.
    parser.addini("cache_dir", "cache directory path", default=_orders["cache"])


class _BeforeConftests:
    """A plugin of its own, since one plugin cannot both wrap a hook and implement it."""

    @pytest.hookimpl(tryfirst=True)
    def pytest_load_initial_conftests(self, early_config: Any) -> None:
        if early_config.pluginmanager.has_plugin("capturemanager"):
            _capture.attach(early_config.known_args_namespace.capture)
        if early_config.pluginmanager.is_blocked("faulthandler"):
            faulthandler.disable()


def pytest_plugin_registered(plugin: Any, manager: Any) -> None:
    if plugin is sys.modules[__name__]:
        manager.register(_BeforeConftests())


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests() -> Wrapper:
    outcome = yield
    error = outcome.excinfo[1] if outcome.excinfo else None
    if error is not None and type(error).__name__ == "ConftestImportFailure":
        _check_for_checkout(str(error.path))
        failures = with_traceback(unwrapped(error))
        _channel.emit("conftest", id=_items.file_id(error.path), failures=failures)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    option = config.option
    if not _orders["keyboard"]:
        option.usepdb = option.trace = False
    if _orders["ignore_maxfail"]:
        option.maxfail = 0
    if _orders["keep_junit"]:
        option.xmlpath = None
    if option.basetemp and not hasattr(config, "workerinput"):
        # pytest empties this folder, and other cells are running too.
        os.makedirs(str(option.basetemp), exist_ok=True)
        option.basetemp = os.path.join(str(option.basetemp), str(cell.id))


def _check_for_checkout(path: str, or_holds: bool = False) -> None:
    """Have the runner start again if pytest works on the checkout's copy of the project."""
    if not _orders["use_checkout"] and _shadowing.overlaps(path, _checkouts, or_holds):
        _channel.emit("checkout")
        os._exit(0)


# Collection


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection(session: Any) -> Wrapper:
    config = session.config
    for folder in _shadowing.measured_folders(config):
        _check_for_checkout(folder, or_holds=True)
    _channel.emit(
        "started",
        capture=config.getoption("capture", "no"),
        measures_coverage=config.pluginmanager.has_plugin("_cov") and not config.option.no_cov,
    )
    outcome = yield
    if outcome.excinfo or config.pluginmanager.has_plugin("dsession"):  # xdist's controller.
        return
    tests = [
        {
            "key": _selection.key(item),
            "place": _selection.place(item),
            "marks": [str(mark) for mark in _items.marked_bugs(item)],
            "guards": _items.guards(item),
            "artifact": _artifacts.consumed_by(item),
        }
        for item in session.items
    ]
    _channel.emit("collected", tests=tests, unmatched=_selection.unmatched())


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_make_collect_report(collector: Any) -> Wrapper:
    is_session = isinstance(collector, pytest.Session)
    is_file = isinstance(collector, pytest.File) and not isinstance(collector, pytest.Package)
    node_id = _items.node_id(collector)
    if is_file:
        _check_for_checkout(_items.path_of(collector))
    if node_id in _ignored or (is_file and not _selection.wants_file(node_id)):
        collector.collect = list
    if not is_session:
        _channel.start_step("collect", id=node_id)
        _channel.mark("+")
    outcome = yield
    if outcome.excinfo:
        return
    report = outcome.get_result()
    has_failed = report.failed or hasattr(report, "compatmatrix_failures")
    if has_failed:
        _check_for_checkout(_items.path_of(collector), "PathMismatch" in str(report.longrepr))
    if is_session and not has_failed:
        return
    if is_session:
        _channel.start_step("collect", id=node_id)
    if has_failed or report.skipped:
        _record(report)
    _capture.hold("")
    _channel.finish_step()


def pytest_collectreport(report: Any) -> None:
    if report.failed:
        _Session.failed_reports += 1


def pytest_itemcollected(item: Any) -> None:
    _selection.add(item)


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_collection_modifyitems(config: Any, items: List[Any]) -> Wrapper:
    yield
    chosen = _selection.choose(items)
    if len(chosen) < len(items):
        kept = set(map(id, chosen))
        config.hook.pytest_deselected(items=[item for item in items if id(item) not in kept])
        items[:] = chosen


# Tests


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtest_protocol(item: Any) -> Wrapper:
    _channel.start_step("test", key=_selection.key(item))
    outcome = yield
    if not outcome.excinfo:  # After pytest.exit() or a KeyboardInterrupt it has not finished.
        _capture.hold("")
        _channel.finish_step()


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_setup() -> Wrapper:
    _channel.mark("+")
    yield
    _capture.end_phase()


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_call() -> Wrapper:
    yield
    _capture.end_phase()


@pytest.hookimpl(hookwrapper=True, trylast=True)
def pytest_runtest_teardown() -> Wrapper:
    yield
    _capture.end_phase()


def pytest_runtest_makereport(item: Any, call: Any) -> None:
    fixtures = getattr(item, "funcargs", None) or {}
    if call.when == "setup" and ("tmp_path" in fixtures or "tmpdir" in fixtures):
        _channel.emit("temp", path=str(fixtures.get("tmp_path") or fixtures["tmpdir"]))


@pytest.hookimpl(optionalhook=True)
def pytest_enter_pdb() -> None:
    _channel.emit("debugger")


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_logreport(report: Any) -> Wrapper:
    if report.failed and not hasattr(report, "wasxfail"):
        _Session.failed_reports += 1
    if not _channel.in_step:  # xdist's controller logs the reports of its workers.
        yield
        return
    _record(report)
    # The "F" that pytest is about to print is not the test's output.
    if _channel.step_failed:
        _channel.mark("=")
    yield
    if _channel.step_failed and report.when != "teardown":
        _channel.mark("+")


def _record(report: Any) -> None:
    """Send a report's outcome. A known bug is sent as the failure that it was."""
    failures = getattr(report, "compatmatrix_failures", None)
    is_subtest = hasattr(report, "context")
    if (report.failed or report.skipped) and failures:
        _channel.step_failed = True
        _channel.emit("report", outcome="failed", failures=failures)
    elif report.failed:
        _channel.step_failed = True
        details = str(report.longrepr)
        # pytest 9 fails a passed parent for its subtests, which have been reported themselves.
        if not (details.startswith("contains ") and "failed subtest" in details):
            _channel.emit("report", outcome="failed", failures=[failure(details, details)])
    elif report.skipped:
        _channel.emit("report", outcome="skipped", reason=_skip_reason(report))
    elif not report.passed or (report.when == "call" and not is_subtest):
        _channel.emit("report", outcome=report.outcome)
    # Each report of a test holds the output of its earlier phases too.
    output = clip(captured_output(report), _OUTPUT_LIMIT)
    _capture.hold(output)
    if _channel.step_failed and output:
        _channel.emit("output", text=output)


def _skip_reason(report: Any) -> str:
    if hasattr(report, "wasxfail"):
        return "xfail: {}".format(report.wasxfail)
    reason = str(report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr)
    return reason[len("Skipped: ") :] if reason.startswith("Skipped: ") else reason


# The end of the session


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_runtestloop(session: Any) -> Wrapper:
    outcome = yield
    if session.testsfailed > _Session.failed_reports:  # So pytest-cov fails a session.
        _channel.emit("objection")
    if _orders["failures_may_be_retried"] and not outcome.excinfo:
        # If they then pass, the exit code must still show whether a plugin failed the session.
        session.testsfailed = 0
    _Session.failures_set_the_exit_code = session.testsfailed > 0


def pytest_internalerror(excinfo: Any) -> None:
    _channel.emit("internal-error", failures=with_traceback(excinfo.value))


def pytest_terminal_summary(terminalreporter: Any) -> None:
    """Show the tracebacks of known bugs, which pytest leaves out for expected failures."""
    stats = terminalreporter.stats
    for report in stats.get("xfailed", []) + stats.get("skipped", []):
        failures = getattr(report, "compatmatrix_failures", [])
        if failures:
            terminalreporter.write_sep("_", "expected failure: {}".format(report.nodeid))
            terminalreporter.write_line(failures[0]["details"])


@pytest.hookimpl(hookwrapper=True, tryfirst=True)
def pytest_sessionfinish(session: Any) -> Wrapper:
    yield
    _Session.exit_code = int(session.exitstatus)


@pytest.hookimpl(trylast=True)
def pytest_unconfigure() -> None:
    _channel.emit(
        "goodbye",
        exit_code=_Session.exit_code,
        failures_set_the_exit_code=_Session.failures_set_the_exit_code,
        shadowed=_shadowing.loaded_from_elsewhere(_orders["under_test"]),
    )
