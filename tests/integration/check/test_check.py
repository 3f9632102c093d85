"""`check` on real releases, from this machine's index."""

import json
import re
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import jsonschema
import numpy as np
import onnx
import pytest
from support.onnx_models import hidden_pad_and_pool, lstm, saved, scaling

from compatmatrix.api import CompatmatrixError, Project
from compatmatrix.cli.check import EXAMPLES

SCHEMA = Path(__file__).parents[3] / "docs/schemas/check.schema.json"
AROUND_THE_FUSION = ["--on", "onnxruntime>=1.19,<1.21"]
EXTERNAL = {"save_as_external_data": True, "location": "w.bin", "size_threshold": 0}
UV = Path(sys.executable).with_name("uv")


def verdicts(document):
    return {release["version"]: release["verdict"] for release in document["releases"]}


def test_a_silent_fault_of_two_fused_nodes_among_500(online_project):
    project = online_project
    model = saved(hidden_pad_and_pool(), project.root / "my model.onnx")
    before = model.read_bytes()
    result = project.cli(
        "check", model.name, *AROUND_THE_FUSION, "--json", "--html", "r.html", code=1
    )
    jsonschema.validate(result.json, json.loads(SCHEMA.read_text("utf-8")))
    assert verdicts(result.json) == {"1.19.2": "works", "1.20.1": "wrong"}
    _, good, bad = result.json["cells"]
    assert good["tests"][0]["measurements"].keys() == {"max_abs_error", "latency_ms"}
    assert bad["axes"]["onnxruntime"] == "1.20.1"
    blame = bad["tests"][0]["blame"]
    assert (blame["operator"], blame["node"]) == ("MaxPool", "pool")
    assert [node.op_type for node in onnx.load(blame["reproducer"]).graph.node] == [
        "Pad",
        "MaxPool",
    ]
    assert blame["trials"] <= 40
    remedies = result.json["releases"][1]["remedies"]
    assert [remedy["kind"] for remedy in remedies] == ["release", "optimisations-off"]
    assert "Gives wrong numbers in onnxruntime 1.20.1" in result.err
    assert model.read_bytes() == before
    assert (project.root / "r.html").is_file()

    shown = project.cli("show", "--json", code=0).json
    assert shown["cells"][2]["tests"][0]["blame"] == blame


@pytest.mark.slow
def test_a_fault_shows_again_in_its_reproducer_in_repro_and_in_bisect(online_project):
    project = online_project
    saved(hidden_pad_and_pool(14, 3), project.root / "m.onnx")
    _, bad = project.cli("check", "m.onnx", *AROUND_THE_FUSION, "--json", code=1).json["releases"]
    script = Path(bad["blame"]["reproducer"]).with_name("reproduce.py")
    plain = [UV, "run", "--isolated", "--no-project", "--with", "onnxruntime==1.20.1", script]
    assert "Mismatched elements" in subprocess.run(plain, capture_output=True, text=True).stderr
    assert project.cli("repro", "--json", code=1).json["reproduced"]
    found = project.cli("bisect", bad["cell"], "--package", "onnxruntime", code=0)
    assert re.search(r"onnxruntime 1\.20\.\d broke it", found.out)


@pytest.mark.slow
def test_an_interrupted_search_for_the_fault_keeps_the_verdicts(online_project):
    saved(hidden_pad_and_pool(), online_project.root / "m.onnx")
    with online_project.start("check", "m.onnx", *AROUND_THE_FUSION, "--json") as check:
        next(line for line in check.stderr if line.startswith("tracing the fault"))
        check.send_signal(signal.SIGTERM)
        document = json.loads(check.communicate()[0])
    assert (check.returncode, document["status"]) == (130, "cancelled")
    assert verdicts(document) == {"1.19.2": "works", "1.20.1": "wrong"}
    assert any(note.startswith("interrupted") for note in document["notes"])


def test_a_file_that_is_too_new_gets_a_remedy_through_the_api(online_project, monkeypatch):
    monkeypatch.chdir(online_project.root)
    monkeypatch.setenv("COMPATMATRIX_CACHE_DIR", online_project.env["COMPATMATRIX_CACHE_DIR"])
    saved(scaling(ir_version=11), "m.onnx", **EXTERNAL)
    with pytest.raises(CompatmatrixError, match=r"^m\.onnx: --shape: 'x' has the shape") as error:
        Project.check("m.onnx", on="onnxruntime==1.20.1", shape={"x": [2, 5]})
    assert error.value.exit_code == 2
    (release,) = Project.check("m.onnx", on="onnxruntime==1.20.1", shape={"x": [2, 4]}).releases
    assert (release.verdict, release.bug, release.blame) == ("refused", "onnxruntime-ir11", None)
    assert [(r.kind, r.text) for r in release.remedies] == [("ir-version", "ir_version = 8")]


@pytest.mark.slow
def test_a_check_can_be_kept_as_a_matrix(online_project):
    project = online_project
    saved(scaling(), project.root / "m.onnx", **EXTERNAL)
    on = ["--on", "onnxruntime==1.20.1"]
    np.savez(project.root / "x.npz", x=np.ones((1, 4)))
    np.savez(project.root / "y.npz", y=[[1, 2, 3, 4]])
    given = ["--inputs", "x.npz", "--expected", "y.npz"]
    project.cli("check", "m.onnx", *on, *given, "--save", "kept", code=0)
    moved = project.root.rename(project.root.with_name("moved"))
    project.run("--locked", "--config", "kept", cwd=moved, code=0)
    (moved / "w.bin").write_bytes(np.float32([1, 2, 3, 5]).tobytes())
    project.run("--locked", "--config", "kept", cwd=moved, code=1)


def test_the_host_imports_no_framework():
    script = "import sys, compatmatrix.api, compatmatrix.cli.check; print(*sys.modules)"
    modules = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"numpy", "onnx", "onnxruntime", "google", "pytest"}.intersection(modules)


@pytest.mark.slow
def test_an_lstm_on_tvm_and_openvino(online_project):
    saved(lstm(), online_project.root / "m.onnx")
    on = ["--on", "tvm==0.27.0.post1", "--on", "openvino"]
    tvm, openvino = online_project.cli("check", "m.onnx", *on, "--json", code=1).json["releases"]
    assert (tvm["blame"]["operators"], tvm["bug"]) == (["LSTM"], "tvm-onnx-recurrent")
    assert openvino["verdict"] == "works"


SAVE_KERAS_MODELS = """
import keras, numpy as np, tensorflow as tf
layers = [keras.layers.Dense(8, name="dense"), keras.layers.Dense(8, "gelu", name="dense_1")]
model = keras.Sequential([keras.Input((6,), name="x"), *layers])
model.save("model.keras")
model.save("model.h5")
model.save_weights("only.weights.h5")
model.export("saved")
open("model.tflite", "wb").write(tf.lite.TFLiteConverter.from_keras_model(model).convert())
np.savez("batch.npz", x=np.arange(12).reshape(2, 6) / 6 - 1)
"""


@pytest.mark.slow
def test_every_format_of_a_keras_model_with_gelu_and_the_examples_in_the_help(online_project):
    project = online_project
    stack = ["--with", "tensorflow-cpu==2.21.0", "--with", "keras==3.16.0", "--python", "3.11"]
    command = [UV, "run", "--isolated", "--no-project", *stack, "python", "-c", SAVE_KERAS_MODELS]
    subprocess.run(command, cwd=project.root, check=True)
    for name in ("model.keras", "model.h5", "saved"):
        on = ["--on", "onnxruntime", "--on", "litert", "--on", "keras"]
        through_onnx, *others = project.cli("check", name, *on, "--json", code=1).json["releases"]
        assert through_onnx["blame"]["operator"] == "Erfc"
        assert through_onnx["blame"]["layer"] == (None if name == "saved" else "dense_1")
        assert [release["verdict"] for release in others] == ["works", "works"]
    project.cli("check", "model.tflite", "--on", "litert", code=0)
    assert "only weights" in project.cli("check", "only.weights.h5", code=2).err
    saved(scaling(), project.root / "model.onnx")
    for line in re.findall(r"compatmatrix (.*)", EXAMPLES):
        assert project.cli(*shlex.split(line)).code in (0, 1)
