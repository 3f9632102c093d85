"""How an artifact goes from one machine's store to another's. Both ends use this."""

import contextlib
from collections.abc import Iterator
from pathlib import Path

from compatmatrix.execute.cluster.shipment import Piece, read_batches, write_batch
from compatmatrix.history.artifacts import ArtifactStore
from compatmatrix.results.record import Artifact


class Transfers:
    """One machine's end of its transfers. The caller names each one by a key of its own."""

    def __init__(self, store: ArtifactStore) -> None:
        self._store = store
        self._outgoing: dict[str, Iterator[list[Piece]]] = {}
        self._incoming: dict[str, tuple[Path, contextlib.ExitStack]] = {}

    def holds(self, artifact: Artifact) -> bool:
        return self._store.holds(artifact)

    def read(self, key: str, artifact: Artifact) -> list[Piece]:
        """Return the next batch of an artifact, or [] after the last."""
        if key not in self._outgoing:
            folder = self._store.path(artifact)
            contents = {path.relative_to(folder).parts: path for path in folder.rglob("*")}
            self._outgoing[key] = read_batches(contents, with_folders=True)
        return next(self._outgoing[key], [])

    def write(self, key: str, batch: list[Piece]) -> None:
        write_batch(batch, self._arriving(key))

    def keep(self, key: str, artifact: Artifact) -> bool:
        """Store what has arrived if it has the artifact's digest, and return whether it has."""
        return self._store.adopt(artifact, self._arriving(key))

    def end(self, key: str) -> None:
        """Forget a transfer, and remove whatever arrived and was not kept."""
        self._outgoing.pop(key, None)
        if incoming := self._incoming.pop(key, None):
            _, removal = incoming
            removal.close()

    def close(self) -> None:
        for key in [*self._outgoing, *self._incoming]:
            self.end(key)

    def _arriving(self, key: str) -> Path:
        if key not in self._incoming:
            removal = contextlib.ExitStack()
            self._incoming[key] = removal.enter_context(self._store.new_folder()), removal
        folder, _ = self._incoming[key]
        return folder
