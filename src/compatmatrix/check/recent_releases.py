"""Remembering for a few minutes which releases `--on` stands for.

A check is often repeated, and asking the index is most of the cost of one whose passes are cached.
"""

import contextlib
import time
from collections.abc import Callable
from pathlib import Path

import msgspec
from packaging.version import Version

from compatmatrix.files import write_whole

_SECONDS = 600
"""As long as PyPI lets uv keep a package's page."""

ByRuntime = dict[str, list[Version]]


class _Answer(msgspec.Struct, frozen=True):
    question: str
    asked_at: float
    versions: dict[str, list[str]]


def recent_releases(file: Path, question: str, ask: Callable[[], ByRuntime]) -> ByRuntime:
    """Return the answer in `file` if it is recent and to the same question. Otherwise ask."""
    with contextlib.suppress(OSError, ValueError, msgspec.DecodeError):
        kept = msgspec.json.decode(file.read_bytes(), type=_Answer)
        if kept.question == question and 0 <= time.time() - kept.asked_at < _SECONDS:
            return {name: list(map(Version, texts)) for name, texts in kept.versions.items()}
    releases = ask()
    versions = {name: list(map(str, found)) for name, found in releases.items()}
    write_whole(file, msgspec.json.encode(_Answer(question, time.time(), versions)))
    return releases
