"""A small run of the shipped `map` matrix, in a project of its own, for matrix/publish_map.py."""

import runpy
import sys
from pathlib import Path
from unittest import mock

from compatmatrix.files import digest
from compatmatrix.results.record import Artifact, CellResult, Failure, TestResult
from support.sample_runs import record

MATRIX = Path(__file__).parents[2] / "matrix"
with mock.patch.object(sys, "path", [str(MATRIX), *sys.path]):
    SCRIPT = runpy.run_path(str(MATRIX / "publish_map.py"))

REGISTRY = """
[bugs.no-erfc]
title = "tf2onnx leaves Erfc in the graph"
kind = "unsupported"
url = "https://example.org/issues/1"
when = ["onnxruntime"]
error = "(?m)No Op registered for Erfc"
workaround = "Approximate it"

[bugs.pad-fusion]
title = "Pad is folded into MaxPool"
kind = "wrong"
unreported = true
when = ["onnxruntime>=1.10,<1.12"]
error = "is wrong in"
tests = ["*test_optimised[Pad-MaxPool*"]

[bugs.tvm-abort]
title = "TVM aborts on an empty tensor"
kind = "crash"
unreported = true
when = ["tvm"]
action = "skip"
tests = ["*[Abs.empty.onnx]"]

[bugs.elsewhere]
title = "An old Keras cannot be imported"
unreported = true
when = ["keras<2"]
error = 'no attribute \\(_TensorLike\\)'
"""
OPERATORS = {
    "Activation-gelu.tf2onnx.onnx": "Mul, Erfc",
    "Activation-gelu.tflite": "GELU",
    "Pooling.tf2onnx.onnx": "MaxPool",
    "Pad-MaxPool.negative.onnx": "Pad, MaxPool",
    "Abs.empty.onnx": "Abs",
}
NO_ERFC = "InvalidGraph: In /home/someone/.cache/model.onnx: No Op registered for Erfc at gelu_1"
WRONG = "AssertionError: output 'y' is wrong in 3 of 9 values"
RELEASES = ("1.9.0", "1.10.1", "1.11.0", "1.12.0")


def failed(error, stage):
    return {"outcome": "failed", "message": error, "failures": (Failure(error, stage),)}


def usual(runtime, release, function, artifact):
    """Return the fields of a result, as a run with no registry would record them."""
    if runtime == "tvm":
        is_empty = artifact == "Abs.empty.onnx"
        return {"outcome": "crashed", "message": "killed by SIGABRT"} if is_empty else {}
    if "gelu" in artifact:
        return failed(NO_ERFC, "load")
    is_fused = function == "test_optimised" and release in ("1.10.1", "1.11.0")
    return failed(WRONG, "compare") if "Pad" in artifact and is_fused else {}


def producers():
    def made(case, *produced, **fields):
        return TestResult(case, produced=produced, **{"outcome": "passed"} | fields)

    def convert(case, *produced, **fields):
        return made(f"test_layers.py::test_convert[{case}]", *produced, **fields)

    same = {"same_as_tf2onnx": 1}
    layers = [
        made("test_layers.py::test_every_layer_has_a_case_or_a_reason"),
        convert("Activation-gelu-tf2onnx", "Activation-gelu.tf2onnx.onnx"),
        convert("Activation-gelu-export", measurements=same),
        convert("Activation-gelu-tflite", "Activation-gelu.tflite"),
        convert("Pooling-tf2onnx", "Pooling.tf2onnx.onnx"),
        convert("Pooling-tflite", "Pooling.tflite", **failed("KeyError: 'pool'", "convert")),
    ]
    chains = [
        made("test_chains.py::test_chain[Pad-MaxPool.negative]", "Pad-MaxPool.negative.onnx"),
        made("test_chains.py::test_chain[Abs.empty]", "Abs.empty.onnx"),
        made(
            "test_chains.py::test_chain[Round.mixed]", outcome="skipped", message="it is unstable"
        ),
    ]
    converters = {"keras": "3.16.0", "tensorflow": "2.21.0", "tf2onnx": "1.17.0"}
    for suite, tests, packages in ("layers", layers, converters), ("chains", chains, {}):
        names = [name for test in tests for name in test.produced if name in OPERATORS]
        yield CellResult(
            id=f"models-{suite}",
            matrix="models",
            axes={"suite": suite},
            packages=packages | {"onnx": "1.24.0"},
            status="passed",
            tests=tuple(tests),
            artifacts=tuple(Artifact(name, digest(name), 1) for name in names),
        )


def pair(maker, runtime, release, serve):
    is_twice = runtime == "onnxruntime" and maker.id == "models-chains"
    tests = [
        TestResult(
            f"test_runtime.py::{function}[{artifact.name}]",
            artifact=artifact.name,
            **{"outcome": "passed"} | serve(runtime, release, function, artifact.name),
        )
        for function in ["test_optimised", "test_unoptimised"][: 1 + is_twice]
        for artifact in maker.artifacts
        if runtime == "tvm" or artifact.name.endswith(".onnx")
    ]
    return CellResult(
        id=f"map-{runtime}{release}-from-{maker.id}",
        matrix="map",
        axes={runtime: "latest"},
        producer=maker.id,
        packages={runtime: release},
        status="passed",
        tests=tuple(tests),
    )


def stack_cells(releases=RELEASES, serve=usual):
    makers = list(producers())
    runtimes = [*(("onnxruntime", release) for release in releases), ("tvm", "0.27.0")]
    return [*makers, *(pair(one, *runtime, serve) for runtime in runtimes for one in makers)]


class Stack:
    """A project with the registry above, and a folder of docs to publish into."""

    def __init__(self, root):
        self.root = root
        self.page = root / "docs" / "map.html"
        self.summary = root / "docs" / "map.md"
        for name, text in {
            "compatmatrix.toml": '[matrix.map]\ntests = ["."]\n',
            "known-bugs.toml": REGISTRY,
            "reproducers/pad-fusion.py": "print('<b>0 for -1</b>')\n",
            "docs/map.md": "# The map\n\n",
        }.items():
            (root / name).parent.mkdir(exist_ok=True)
            (root / name).write_text(text, encoding="utf-8")

    def record(self, cells):
        """Record a run that has its artifacts with it, as a merged one does, and return its id."""
        run, folder, _ = record(self.root, cells, bugs={}, started="2026-12-30T01:00:00+00:00")
        for name, operators in OPERATORS.items():
            files = folder.path / "artifacts" / digest(name) / "files"
            files.mkdir(parents=True)
            (files / "operators.txt").write_text(operators, encoding="utf-8")
        return run.run

    def publish(self, *runs):
        """Publish runs, each given as its cells, and return the news."""
        return SCRIPT["publish"](list(map(self.record, runs)), self.root, self.page.parent)

    def map(self):
        return SCRIPT["read_page"](self.page)
