"""Says why the cache has no entry for a cell, for `--verbose`."""

import contextlib
import os
from pathlib import Path

import msgspec

_ENTRIES_READ = 500


class Key(msgspec.Struct, frozen=True):
    cell: str
    parts: dict[str, str]
    """A digest of each thing that the result depends on, under the words that name the thing."""


class _Entry(msgspec.Struct):
    key: Key


def why_no_entry(key: Key, folder: Path) -> str:
    """Name what differs from the most similar entry that the cell has in `folder`."""
    differences = [
        [name for name, value in key.parts.items() if other.parts.get(name) != value]
        for other in _recent_keys(folder)
        if other.cell == key.cell
    ]
    if closest := min(differences, key=len, default=None):
        return f"its last cached pass differs in {' and in '.join(closest)}"
    return "no pass of it is in the cache"


def _recent_keys(folder: Path) -> list[Key]:
    keys = []
    with contextlib.suppress(OSError):  # Another run may be pruning the folder.
        for path in sorted(folder.iterdir(), key=os.path.getmtime, reverse=True)[:_ENTRIES_READ]:
            with contextlib.suppress(msgspec.DecodeError):
                keys.append(msgspec.msgpack.decode(path.read_bytes(), type=_Entry).key)
    return keys
