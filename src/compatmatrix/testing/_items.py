"""What compatmatrix knows of a collected pytest item."""

from typing import Any, Dict, List

from ._current import cell
from ._guards import GUARD_KEY
from ._paths import from_root


def file_id(path: Any) -> str:
    return from_root(str(path), cell._settings["root"])


def path_of(node: Any) -> str:
    return str(getattr(node, "path", None) or node.fspath)


def node_id(node: Any) -> str:
    """pytest's id, but relative to the matrix file, wherever pytest puts its root."""
    _, separator, inside = node.nodeid.partition("::")
    whole: str = file_id(path_of(node)) + separator + inside
    return whole.encode("utf-8", "replace").decode("utf-8")


def marked_bugs(item: Any) -> List[str]:
    return [bug_id for mark in item.iter_markers("known_bug") for bug_id in mark.args]


def guards(item: Any) -> List[Dict[str, Any]]:
    """The skip decorators on an item, each with `fires` settled for this very case."""
    route = getattr(getattr(item, "callspec", None), "params", {}).get("route")
    found = [m.kwargs[GUARD_KEY] for m in item.iter_markers("skipif") if GUARD_KEY in m.kwargs]
    return [dict(g, fires=g["route"] == route) if g["route"] else g for g in found]
