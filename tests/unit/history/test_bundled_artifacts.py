"""Artifacts travel in a bundle whole, or are left out with a reason."""

import os

import pytest

from compatmatrix import redaction
from compatmatrix.errors import UsageError
from compatmatrix.history import bundle
from compatmatrix.history.artifacts import content_digest
from compatmatrix.history.bundled_artifacts import Origin, brought_folder, find_brought
from compatmatrix.history.store import RunStore
from compatmatrix.jobs.run_files import RunFiles
from compatmatrix.results.record import Artifact, CellResult, Planned, Run, TestResult

SECRET = "hunter2-hunter2"


@pytest.fixture
def made(tmp_path):
    """Return a function that makes an artifact of some files, in a folder with its name."""

    def make(name, files):
        folder = tmp_path / name
        (folder / "empty").mkdir(parents=True)
        for file, content in files.items():
            (folder / file).write_text(content)
            (folder / file).chmod(0o755 if file.endswith(".sh") else 0o644)
        return Artifact(name, content_digest(folder), 0)

    return make


def write(tmp_path, *artifacts, tests=()):
    """Record a producer of these artifacts, write run.zip, and return the run."""
    store = RunStore(tmp_path)
    folder = store.create()
    cell = CellResult(
        id="m", matrix="m", axes={}, status="passed", artifacts=artifacts, tests=tests
    )
    run = Run(run="r", status="passed", cells=(cell,))
    folder.write_header(run, [Planned("m", "m", {})])
    folder.write_cell(cell)
    folders = {path.name: path for path in tmp_path.iterdir()}
    secrets = redaction.Redactor({"API_TOKEN": SECRET})
    origin = Origin(lambda artifact: folders.get(artifact.name), lambda _: secrets)
    return RunFiles(bundle=tmp_path / "run.zip").write(run, folder, store, origin)


def test_an_artifact_keeps_its_digest_and_is_unpacked_only_on_request(tmp_path, made):
    artifact = made("model", {".hidden": "1", "run.sh": "2", "graph.json": "3"})
    assert write(tmp_path, artifact).warnings == ()
    with bundle.open_bundle(tmp_path / "run.zip") as folder:
        assert not brought_folder(folder, artifact).exists()
    with bundle.open_bundle(tmp_path / "run.zip", with_artifacts=True) as folder:
        (find_brought(folder, artifact) / "run.sh").write_text("other code")
        assert find_brought(folder, artifact) is None


@pytest.mark.parametrize(
    ("files", "reason"),
    [
        ({"weights": "x" * 200_000}, "past its limits"),
        ({str(number): "" for number in range(20)}, "past its limits"),
        ({"weights": "x" * 60 + SECRET}, "holding a secret"),  # It lies across two chunks.
        ({SECRET: ""}, "holding a secret"),
        pytest.param(
            {"a:b": ""},
            "having a path that a bundle cannot hold",
            marks=pytest.mark.skipif(os.name == "nt", reason="no file has such a name"),
        ),
        (None, "gone or damaged"),
    ],
)
def test_one_that_must_stay_out_is_named_and_costs_no_other(
    tmp_path, made, monkeypatch, files, reason
):
    monkeypatch.setattr(bundle, "MAX_BYTES", 200_000)
    monkeypatch.setattr(bundle, "MAX_ENTRIES", 20)
    monkeypatch.setattr(redaction, "_CHUNK_BYTES", 64)
    unfit = made("unfit", files) if files else Artifact("unfit", "0" * 64, 0)
    fit = made("fit", {"weights": "1"})
    warnings = write(tmp_path, unfit, fit).warnings
    assert warnings == (f"left out of the bundle, as {reason}: the artifact unfit of m",)
    with bundle.open_bundle(tmp_path / "run.zip", with_artifacts=True) as folder:
        assert folder.load().warnings == warnings
        assert find_brought(folder, fit)
        assert not brought_folder(folder, unfit).exists()


@pytest.mark.parametrize(
    ("name", "digest", "produced", "error"),
    [
        ("model", "../" + "0" * 61, "model", "is not an artifact's digest"),
        ("../model", "0" * 64, "model", "is not an artifact's name"),
        ("model", "0" * 64, "a/b", "is not an artifact's name"),
    ],
)
def test_a_digest_or_name_that_could_be_a_path_is_refused(tmp_path, name, digest, produced, error):
    test = TestResult("test_it.py::test_it", "passed", produced=(produced,))
    write(tmp_path, Artifact(name, digest, 0), tests=(test,))
    with pytest.raises(UsageError, match=error), bundle.open_bundle(tmp_path / "run.zip"):
        pass
