"""A pytest plugin that adds to the log of `_reads` what only pytest knows."""

import os
import sys
from typing import Any

from . import _items


def _note(kind: str, subject: str = "") -> None:
    if sys.version_info >= (3, 8):
        sys.audit("compatmatrix.note", kind, subject)


# The runner started this process. xdist's workers load the plugin too, but lack the variable.
if os.environ.pop("COMPATMATRIX_READS_SESSION", None):
    _note("session")


def pytest_itemcollected(item: Any) -> None:
    """Note the known bugs that a test mentions, which must exist even if it is deselected."""
    for bug_id in _items.mentioned_bugs(item):
        if bug_id:
            _note("bug", str(bug_id))
