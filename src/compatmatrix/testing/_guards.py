"""Skip decorators. Each is one pytest mark, so it fits functions, classes and `pytest.param`."""

import sys
from typing import Any, List, Optional, Sequence, Union

from ..shared.conditions import parse, prefix_condition
from ._current import cell
from ._paths import from_root

Versions = Union[str, int, Sequence[Union[str, int]]]
GUARD_KEY = "compatmatrix_guard"


def known_bug(*bug_ids: str) -> Any:
    """Put a test under registry entries. An id that the registry lacks is an error."""
    import pytest

    return pytest.mark.known_bug(*bug_ids)


def skip_if(*conditions: str, reason: str = "", bug: Optional[str] = None) -> Any:
    """Skip where all the conditions hold. `bug` names the registry entry that is the reason."""
    return guard([conditions], reason, bug=bug)


def skip_versions(
    package: str, versions: Versions, reason: str = "", *, bug: Optional[str] = None
) -> Any:
    """Skip on these versions of a package: "2.1" is every 2.1.x, and never 2.10."""
    any_of = [[prefix_condition(package, version)] for version in version_list(versions)]
    return guard(any_of, reason, bug=bug)


def requires(*conditions: str, reason: str = "") -> Any:
    """Skip unless all the conditions hold. A bare name means that the package is installed."""
    return guard([conditions], reason, unless=True)


def version_list(versions: Versions) -> List[str]:
    values = versions if isinstance(versions, (list, tuple, set)) else [versions]
    for value in values:
        if not isinstance(value, (str, int)):
            raise TypeError("quote the version {!r}: as a number, 2.10 is 2.1".format(value))
    return [str(value) for value in values]


def guard(
    any_of: Sequence[Sequence[str]],
    reason: str,
    unless: bool = False,
    bug: Optional[str] = None,
    route: Optional[str] = None,
) -> Any:
    """Return a mark that skips where one group of conditions holds, or with `unless` none does."""
    import pytest

    if not route and not (any_of and all(any_of)):
        raise TypeError("give at least one condition or version")
    for conditions in any_of:
        for condition in conditions:
            if not isinstance(condition, str):
                raise TypeError("call the decorator with conditions as strings, one an argument")
            parse(condition)
    text = " or ".join(" and ".join(conditions) for conditions in any_of)
    if route:
        text = "route " + route
    elif unless:
        text = "requires " + text
    one_holds = any(cell.matches(*conditions) for conditions in any_of)
    details = {
        "where": _call_site(),
        "text": text,
        "any_of": [list(conditions) for conditions in any_of],
        "unless": unless,
        "route": route,
        "bug": bug,
        "reason": "{} ({})".format(reason, text) if reason else text,
        "fires": not one_holds if unless else one_holds,
    }
    # A plain skipif, so that the guard works where the plugin is not loaded. Only the plugin can
    # see a test's route. An audit runs what is hidden, except where a requirement is not met.
    skips = details["fires"] and not route and (unless or not cell._settings["audit"])
    keywords: Any = {GUARD_KEY: details}
    return pytest.mark.skipif(bool(skips), reason=str(details["reason"]), **keywords)


def _call_site() -> str:
    frame = sys._getframe()
    while frame.f_back and frame.f_globals.get("__package__") == __package__:
        frame = frame.f_back
    path = from_root(frame.f_code.co_filename, cell._settings["root"])
    return "{}:{}".format(path, frame.f_lineno)
