"""The pytest plugin behind the decorators. Installing compatmatrix enables it."""

import os
from typing import Any, List

import pytest

from ..shared.bug_scope import BugIndex
from ..shared.conditions import holds
from ..shared.test_ids import TestId
from . import _artifacts, _items
from ._current import cell
from ._excuses import Bug, Excuses, StaleKnownBugWarning, describe

__all__ = ["StaleKnownBugWarning"]

# Warning filters name it by this module.
StaleKnownBugWarning.__module__ = __name__


def pytest_configure(config: Any) -> None:
    config.addinivalue_line("markers", "known_bug(*ids): entries of known-bugs.toml on this test")
    paths = [os.path.abspath(TestId.parse(str(argument)).path) for argument in config.args]
    cell._search_from = [os.getcwd(), *paths]
    try:
        bugs = _applicable_bugs()
    except (OSError, ValueError) as error:
        raise pytest.UsageError("compatmatrix: {}".format(error)) from None
    config.pluginmanager.register(_artifacts.fixture_plugin())
    has_runner = config.pluginmanager.has_plugin("compatmatrix.testing._recorder")
    # In a cell's shell there is no runner, and a known bug is there to be seen failing.
    if has_runner or (bugs and cell.id is None):
        config.pluginmanager.register(Excuses(config, bugs, has_runner))


def pytest_collection_modifyitems(items: List[Any]) -> None:
    known = {bug["id"] for bug in cell._settings["bugs"]}
    skips = {bug["id"]: bug for bug in _applicable_bugs() if bug.get("action") == "skip"}
    index = BugIndex({bug_id: bug["tests"] for bug_id, bug in skips.items()})
    for item in items:
        for bug_id in _items.mentioned_bugs(item):
            if bug_id not in known:
                raise pytest.UsageError(_unknown_bug(item, bug_id, sorted(known)))
        if cell._settings["audit"]:
            continue
        named = index.naming(_items.node_id(item), _items.marked_bugs(item)) if skips else []
        reasons = [describe(skips[bug_id]) for bug_id in named]
        for guard in _items.guards(item):
            if guard["route"] and guard["fires"]:
                reasons.append(guard["reason"])
        if reasons:
            item.add_marker(pytest.mark.skip(reason=reasons[0]))


@pytest.hookimpl(tryfirst=True)
def pytest_runtest_setup() -> None:
    _artifacts.begin_test()


def _applicable_bugs() -> List[Bug]:
    bugs = cell._settings["bugs"]
    facts = cell._facts() if bugs else {}
    return [bug for bug in bugs if holds(bug["when"], facts)]


def _unknown_bug(item: Any, bug_id: str, known: List[str]) -> str:
    import difflib

    close = difflib.get_close_matches(str(bug_id), known, n=1)
    advice = "did you mean {!r}?".format(close[0]) if close else "add it to known-bugs.toml"
    return "{}: unknown bug id {!r}; {}".format(_items.node_id(item), bug_id, advice)
