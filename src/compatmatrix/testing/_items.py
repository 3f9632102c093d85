"""What compatmatrix knows of a collected pytest item."""

from typing import Any, Dict, List

from ..shared.test_ids import TestId
from ._current import cell
from ._guards import GUARD_KEY
from ._paths import from_root


def file_id(path: Any) -> str:
    return from_root(str(path), cell._settings["root"])


def path_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


def node_id(node: Any) -> str:
    """Return pytest's id, but relative to the matrix file, wherever pytest puts its root."""
    test_id = TestId.parse(node.nodeid).with_path(file_id(path_of(node)))
    return str(test_id).encode("utf-8", "replace").decode("utf-8")


def marked_bugs(item: Any) -> List[str]:
    return [bug_id for mark in item.iter_markers("known_bug") for bug_id in mark.args]


def guards(item: Any) -> List[Dict[str, Any]]:
    """Return the skip decorators on an item, each with `fires` settled for this very case."""
    callspec = getattr(item, "callspec", None)
    route = getattr(callspec, "params", {}).get("route")
    found = []
    for mark in item.iter_markers("skipif"):
        if GUARD_KEY not in mark.kwargs:
            continue
        guard = mark.kwargs[GUARD_KEY]
        if guard["route"]:
            guard = dict(guard, fires=guard["route"] == route)
        found.append(guard)
    return found


def mentioned_bugs(item: Any) -> List[str]:
    """Return the ids in an item's `known_bug` marks and in its skip decorators."""
    return marked_bugs(item) + [guard["bug"] for guard in guards(item) if guard["bug"]]
