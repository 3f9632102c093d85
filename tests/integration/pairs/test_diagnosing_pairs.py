"""`repro` and `bisect` on a pair, with made-up releases of a writer and a reader."""

import shutil
import tomllib
import zipfile

import pytest

MATRIX = """
[matrix.export]
tests = ["export"]
axes.writer = ["latest"]

[matrix.serve]
tests = ["serve"]
consumes = "export"
axes.reader = ["latest"]
"""
PAIR = "serve-reader_latest-from-export-writer_latest"
EXPORTS = """
import os, writer
from compatmatrix.testing import produce

def test_export():
    with open({runs!r}, "a") as runs:
        runs.write(writer.__version__)
    folder = produce("model")
    (folder / "format").write_text(str(writer.FORMAT))
    (folder / "salt").write_text(str(os.path.getsize({runs!r})))
"""
SERVES = """
import reader

def test_serve(artifact):
    if int((artifact.path / "format").read_text()) not in reader.FORMATS:
        raise ValueError("unknown format")
"""


@pytest.fixture
def runs(tmp_path):
    """A file with the writer's version for each time that the producer ran."""
    return tmp_path / "runs"


@pytest.fixture
def pair(project, index, tmp_path, runs):
    index.add("writer", "1", "FORMAT = 1")
    index.add("reader", "1", "FORMATS = [1]")
    project.write("compatmatrix.toml", MATRIX)
    project.write("export/test_export.py", EXPORTS.format(runs=str(runs)))
    project.write("serve/test_serve.py", SERVES)
    project.env["COMPATMATRIX_CACHE_DIR"] = str(tmp_path / "cache")
    return project


def test_repro_uses_recorded_artifacts_and_those_of_a_bundle_only_if_trusted(
    pair, index, runs, tmp_path
):
    index.add("reader", "2", "FORMATS = []")
    store = tmp_path / "cache" / "artifacts"
    pair.run("--bundle", "../shard.zip", code=1)
    (digest,) = (path.name for path in store.iterdir())
    index.add("writer", "2", "FORMAT = 2")

    def repro(*arguments):
        answer = pair.cli("repro", "--json", *arguments, code=1).json
        assert answer["reproduced"]
        return "\n".join(answer["warnings"])

    assert repro() == ""
    pair.write("freeze.txt", "reader==1")
    pair.cli("repro", "--freeze", "freeze.txt", "-m", "serve", code=0)
    assert runs.read_text() == "1"

    (store / digest / "files" / "format").write_text("damage")
    warnings = repro(PAIR)
    assert "made again, since model is gone or damaged" in warnings
    assert "made other content than in that run: model" in warnings
    assert runs.read_text() == "11"

    shutil.rmtree(store)
    pair.cli("merge", "../shard.zip", "--bundle", "../merged.zip", code=1)
    assert f"artifacts/{digest}/files/format" in zipfile.ZipFile(tmp_path / "merged.zip").namelist()
    assert "only with --trust-artifacts" in repro(PAIR)
    assert not (store / digest).exists()
    assert runs.read_text() == "111"
    assert repro("--from", "../merged.zip", "--trust-artifacts") == ""
    assert runs.read_text() == "111"


def test_a_search_of_the_consumer_produces_once_and_changes_python_for_wheels(
    pair, index, runs, need_python
):
    need_python("3.11")
    need_python("3.12")
    index.add("reader", "2", "FORMATS = [1]", tag="py311-none-any", python="<3.12")
    index.add("reader", "3", "FORMATS = [1]", tag="cp27-none-any")
    index.add("reader", "4", "FORMATS = []", tag="cp312-none-any")
    pair.write("compatmatrix.toml", MATRIX + 'axes.python = ["auto"]')
    answer = pair.cli("bisect", "--package", "reader", "--good", "2", "--json", code=0).json
    (culprit,) = answer["culprits"]
    assert (culprit["package"], culprit["last_good"], culprit["first_bad"]) == ("reader", "2", "4")
    assert culprit["moved"] == {"python": ["3.11", "3.12"]}
    assert culprit["passed_over"]["3"].startswith("no wheel for Python 3.12 or ")
    assert "the workaround was run with python 3.11" in answer["message"]
    assert runs.read_text() == "1"


@pytest.mark.slow
def test_drift_finds_a_culprit_in_the_producer_and_a_red_producer_is_untestable(pair, index):
    index.add("writer", "2", "FORMAT = 1", uploaded="2021-01-01")
    index.add("writer", "3", "raise RuntimeError('cannot export')", uploaded="2021-01-01")
    index.add("writer", "4", "FORMAT = 2", uploaded="2021-01-01")
    index.add("reader", "2", "FORMATS = [1]", uploaded="2021-01-01")
    answer = pair.cli("bisect", "--good-as-of", "2020-06-01", "--json", code=0).json
    (culprit,) = answer["culprits"]
    boundary = (culprit["package"], culprit["last_good"], culprit["first_bad"])
    assert boundary == ("export.writer", "2", "4")
    assert culprit["undecided"] == {
        "3": "its producer export did not pass: RuntimeError: cannot export"
    }
    assert answer["workaround"] == ["export.writer==2"]
    (bug,) = tomllib.loads(answer["draft"])["bugs"].values()
    assert bug["when"] == ["export.writer>=4", "reader==2"]  # It covers the cell as it is today.
    wrong_side = pair.cli("bisect", "--package", "writer", "--good", "1", code=2)
    assert "did you mean 'export.writer'?" in wrong_side.text
