"""Where a command takes a run, it takes a bundle too."""

import argparse
import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

from compatmatrix.cli import shared
from compatmatrix.history.store import RunFolder, RunStore


@contextlib.contextmanager
def open_run(
    arguments: argparse.Namespace, name: str | None
) -> Iterator[tuple[RunFolder, RunStore | None]]:
    """The run, and the store that it is in: none for a bundle."""
    if name and (os.path.isfile(name) or name.endswith(".zip") or os.path.dirname(name)):
        from compatmatrix.history.bundle import open_bundle

        with open_bundle(Path(name)) as folder:
            yield folder, None
    else:
        store = RunStore(shared.root(arguments))
        yield store.find(name), store
