"""The artifact store survives a kill at each of its lines."""

import itertools
import os
import shutil
import signal
import sys
import threading

import pytest

from compatmatrix import files
from compatmatrix.cache import Cache
from compatmatrix.history import artifacts
from compatmatrix.history.artifacts import ArtifactStore, content_digest

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="it forks")


def store_in(folder):
    return ArtifactStore(Cache(folder, threading.Event()))


def was_killed_adding(folder, source, place):
    """Add an artifact in a child, which dies on first reaching its `place`th different line."""
    lines = set()

    def trace(frame, event, argument):
        if frame.f_code.co_filename not in (artifacts.__file__, files.__file__):
            return None
        lines.add((frame.f_back.f_lineno, frame.f_code.co_name, frame.f_lineno))
        if len(lines) == place:
            os.kill(os.getpid(), signal.SIGKILL)
        return trace

    if (child := os.fork()) == 0:
        try:
            sys.settrace(trace)
            store_in(folder).add("model", source)
        finally:
            os._exit(0)
    return os.waitpid(child, 0)[1] != 0


@pytest.mark.slow
@pytest.mark.parametrize("over_a_damaged_one", [False, True])
def test_a_kill_leaves_a_whole_artifact_or_none(tmp_path, over_a_damaged_one):
    source = tmp_path / "source"
    (source / "inner").mkdir(parents=True)
    for name in ("model", "inner/weights"):
        (source / name).write_text(name)
    artifact = store_in(tmp_path / "rehearsal").add("model", source)
    states = set()
    for place in itertools.count(1):
        folder = tmp_path / f"cache-{place}"
        if over_a_damaged_one:
            shutil.copytree(tmp_path / "rehearsal/artifacts", folder / "artifacts")
            (store_in(folder).path(artifact) / "model").write_text("torn!")
        if not was_killed_adding(folder, source, place):
            break
        store = store_in(folder)
        is_held = store.holds(artifact)
        states.add(is_held)
        assert not is_held or content_digest(store.path(artifact)) == artifact.digest
        assert store.add("model", source) == artifact
        assert content_digest(store.path(artifact)) == artifact.digest
    assert states == {False, True}
