"""Dense and conv models through onnxruntime and TVM. It runs unchanged under every runner."""

import os

import numpy as np
import onnxruntime
import pytest
import tensorflow as tf
import tf2onnx
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

MODELS = {
    "dense": ((2, 8), lambda: tf.keras.layers.Dense(4, activation="relu")),
    "conv": ((1, 8, 8, 3), lambda: tf.keras.layers.Conv2D(4, 3, activation="relu")),
}


@pytest.fixture(scope="module", params=MODELS)
def converted(request):
    shape, layer = MODELS[request.param]
    tf.keras.utils.set_random_seed(0)
    inputs = tf.keras.Input(shape[1:])
    model = tf.keras.Model(inputs, layer()(inputs))
    values = np.random.default_rng(0).normal(size=shape).astype("float32")
    signature = [tf.TensorSpec(shape, name="x")]
    graph, _ = tf2onnx.convert.from_keras(model, signature, opset=int(os.environ["ONNX_OPSET"]))
    return graph, values, model(values).numpy()


def test_onnxruntime(converted):
    graph, values, expected = converted
    (actual,) = onnxruntime.InferenceSession(graph.SerializeToString()).run(None, {"x": values})
    np.testing.assert_allclose(actual, expected, atol=1e-5)


def test_tvm(converted):
    graph, values, expected = converted
    machine = relax.VirtualMachine(tvm.compile(from_onnx(graph), target="llvm"), tvm.cpu())
    actual = machine["main"](tvm.runtime.tensor(values)).numpy()
    np.testing.assert_allclose(actual, expected, atol=1e-5)
