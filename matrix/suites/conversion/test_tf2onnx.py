"""Keras and tf.function -> tf2onnx -> onnxruntime."""

import pytest
from converters import OPSET, to_onnx
from runtimes import run_onnxruntime
from samples import ARCHITECTURES, RECURRENT, build

from compatmatrix.testing import stage

SOURCES = ["functional", "sequential", "tf_function"]


def convert(kind, source, folder):
    # The tf.function calls the Sequential model, so it shows whether tracing is a way out in the
    # cells where tf2onnx cannot take that model directly.
    style = "functional" if source == "functional" else "sequential"
    sample = build(ARCHITECTURES[kind], style)
    return sample, to_onnx(sample, folder, traced=source == "tf_function")


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_onnxruntime_matches_keras(kind, source, tmp_path):
    sample, path = convert(kind, source, tmp_path)
    sample.assert_matches(run_onnxruntime(path, sample.input))


@pytest.mark.parametrize("source", SOURCES)
@pytest.mark.parametrize("kind", RECURRENT)
def test_rnn_leaves_no_loop(kind, source, tmp_path):
    """A Loop gives the right numbers, but it is slow and many ONNX consumers cannot read it."""
    _, path = convert(kind, source, tmp_path)
    with stage("compare"):
        operators = {node.op_type for node in load(path).graph.node}
        assert "Loop" not in operators, f"the {kind.upper()} layer became a Loop node"
        assert kind.upper() in operators


def test_model_is_valid_at_the_requested_opset(tmp_path):
    _, path = convert("conv", "functional", tmp_path)
    with stage("compare"):
        opsets = {entry.domain: entry.version for entry in load(path).opset_import}
        assert opsets[""] == OPSET


def load(path):
    """Read an ONNX file, and hold it to the specification."""
    import onnx

    model = onnx.load(str(path))
    onnx.checker.check_model(model, full_check=True)
    return model
