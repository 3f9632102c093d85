"""A pytest plugin that sends the reports of pytest-cov and `--junitxml` to the cell's own folder.

Cells share a working folder, where each would overwrite the others' reports. The other end is
`execute.report_files`.
"""

import json
import os
from typing import Any, Dict

import pytest

_orders = json.loads(os.environ.pop("COMPATMATRIX_REPORTS", "{}"))
_COVERAGE_SETTINGS = {
    "xml": "xml_output",
    "json": "json_output",
    "lcov": "lcov_output",
    "html": "html_dir",
}
_asked_for: Dict[str, str] = {}
"""Where each report was meant to go, by its name in the cell's folder."""


def _redirect(path: str) -> str:
    path = os.path.abspath(path)
    if path.startswith("/dev/"):
        return path
    name = os.path.basename(path)
    if _asked_for.setdefault(name, path) != path:
        name = "{}-{}".format(len(_asked_for), name)
        _asked_for[name] = path
    os.makedirs(_orders["folder"], exist_ok=True)
    with open(_orders["index"], "w", encoding="utf-8") as file:
        json.dump(_asked_for, file)
    return os.path.join(_orders["folder"], name)


def _say_that_coverage_is_measured(settings: str) -> None:
    """Only the first session of a cell does this, since the file's time counts too."""
    if not os.path.exists(_orders["measuring"]):
        with open(_orders["measuring"], "wb") as file:
            if settings != ".coveragerc":  # To coverage.py, this means any of its usual files.
                file.write(os.fsencode(os.path.abspath(settings)))


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: Any) -> None:
    path = getattr(config.option, "xmlpath", None)
    if _orders and path:
        config.option.xmlpath = _redirect(os.path.expanduser(os.path.expandvars(path)))


@pytest.hookimpl(trylast=True)
def pytest_sessionstart(session: Any) -> None:
    plugin = session.config.pluginmanager.get_plugin("_cov")
    controller: Any = getattr(plugin, "cov_controller", None)
    if not _orders or getattr(controller, "cov", None) is None:
        return
    _say_that_coverage_is_measured(controller.cov_config)
    if not isinstance(controller.cov_report, dict):  # Its default, ["term"], writes no file.
        return
    for kind, path in list(controller.cov_report.items()):
        if kind in _COVERAGE_SETTINGS:
            path = path or getattr(controller.cov.config, _COVERAGE_SETTINGS[kind])
        if path and kind in (*_COVERAGE_SETTINGS, "annotate", "markdown") and path != "-":
            controller.cov_report[kind] = _redirect(path)
