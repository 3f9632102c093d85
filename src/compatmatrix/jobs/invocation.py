"""What every job starts from."""

import contextlib
import dataclasses
import threading
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from compatmatrix.config.load import Config, find_config, load_config
from compatmatrix.history.store import RunFolder, RunStore
from compatmatrix.shared.discovery import find_matrix_file_or_check

if TYPE_CHECKING:
    from compatmatrix.execute.engine import Engine
    from compatmatrix.locking.locks import Upgrade


@dataclasses.dataclass(frozen=True)
class Invocation:
    """The project that a job works on, and the means to stop the job."""

    config_path: str | None = None
    """The matrix file or its folder, as the user gave it. With None, it is searched for upward."""
    cancel: threading.Event = dataclasses.field(default_factory=threading.Event)

    def has_matrix_file(self) -> bool:
        return self.config_path is not None or find_matrix_file_or_check(".") is not None

    def config(self) -> Config:
        return load_config(find_config(self.config_path))

    def runs(self) -> RunStore:
        """Return the recorded runs. A mistake in the matrix file does not stop this."""
        if not self.has_matrix_file():
            return RunStore(Path.cwd())  # Where `merge` records a run when it has only bundles.
        return RunStore(find_config(self.config_path).parent)

    @contextlib.contextmanager
    def open_run(
        self, name: str | None, with_artifacts: bool = False
    ) -> Iterator[tuple[RunFolder, RunStore | None]]:
        """Open a recorded run or a bundle, and yield it with its store. A bundle has none."""
        if name and is_bundle(name):
            from compatmatrix.history.bundle import open_bundle

            with open_bundle(Path(name), with_artifacts) as folder:
                yield folder, None
        else:
            store = self.runs()
            yield store.find(name), store

    def engine(
        self,
        outputs: Collection[Path] = (),
        upgrade: "Upgrade | None" = None,
        platform: str | None = None,
    ) -> "Engine":
        """Return an engine for a `with` block. `outputs` are the files that the job will write."""
        from compatmatrix.execute.engine import Engine  # Jobs that only read records need none.

        return Engine(find_config(self.config_path).parent, outputs, upgrade, self.cancel, platform)


def is_bundle(name: str) -> bool:
    """Return whether the name of a run is a path, and not a part of an id."""
    path = Path(name)
    return path.is_file() or bool(path.suffix) or len(path.parts) > 1
