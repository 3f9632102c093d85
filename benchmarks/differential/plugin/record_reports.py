"""A pytest plugin that writes down each report and changes nothing.

It shares no code with compatmatrix's own plugin, which is what the comparison checks.
"""

import json
from collections import Counter
from typing import Any


def pytest_addoption(parser: Any) -> None:
    parser.addoption("--record-reports", metavar="FILE")


def pytest_configure(config: Any) -> None:
    # Under xdist, the controller is sent every worker's reports.
    if not hasattr(config, "workerinput"):
        config.pluginmanager.register(_Recorder(config.getoption("--record-reports")))


class _Recorder:
    def __init__(self, path: str) -> None:
        self._path = path
        self._lines: list[str] = []
        self._starts: Counter[str] = Counter()

    def pytest_collectreport(self, report: Any) -> None:
        if not report.passed:
            self._record(report)

    def pytest_runtest_logreport(self, report: Any) -> None:
        if report.when == "setup" and not getattr(report, "rerun", 0):
            self._starts[report.nodeid] += 1
        is_subtest = hasattr(report, "context")
        is_rerun = report.outcome == "rerun"
        # A skipped subtest does not make its test a skipped one.
        if not is_rerun and not (is_subtest and report.skipped):
            self._record(report)

    def pytest_unconfigure(self) -> None:
        # The file is written last, since a running test may have replaced `open`.
        with open(self._path, "w", encoding="utf-8") as file:
            file.writelines(self._lines)

    def _record(self, report: Any) -> None:
        # Two tests may have one id. They are told apart as in compatmatrix's results.
        copy = self._starts[report.nodeid]
        test = f"{report.nodeid}[#{copy}]" if copy > 1 else report.nodeid
        self._lines.append(json.dumps([test, report.outcome]) + "\n")
