"""A Keras LSTM or GRU should become the ONNX operator of that name.

tf2onnx 1.9.2 emits a generic Loop. The numbers still match, so only the graph shows the fault.
https://github.com/onnx/tensorflow-onnx/issues/1546
"""

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
import tf2onnx

from compatmatrix.testing import stage

BATCH = np.linspace(-1, 1, 24, dtype="float32").reshape(2, 3, 4)


@pytest.fixture(scope="module", params=["LSTM", "GRU"], ids=str.lower)
def layer(request):
    return request.param


@pytest.fixture(scope="module")
def model(layer):
    with stage("build"):
        inputs = tf.keras.Input(BATCH.shape[1:], name="x")
        return tf.keras.Model(inputs, getattr(tf.keras.layers, layer)(5)(inputs))


@pytest.fixture(scope="module")
def converted(model):
    with stage("convert"):
        signature = [tf.TensorSpec(BATCH.shape, name="x")]
        return tf2onnx.convert.from_keras(model, input_signature=signature, opset=13)[0]


def test_numbers_match(model, converted):
    with stage("load"):
        session = onnxruntime.InferenceSession(converted.SerializeToString())
    with stage("run"):
        (actual,) = session.run(None, {"x": BATCH})
    with stage("compare"):
        np.testing.assert_allclose(actual, model(BATCH).numpy(), atol=1e-5)


def test_is_fused(layer, converted):
    operators = {node.op_type for node in converted.graph.node}
    with stage("convert"):
        assert "Loop" not in operators, f"the {layer} layer became a Loop node"
        assert layer in operators
