# /// script
# requires-python = "==3.11.*"
# dependencies = ["tensorflow==2.21.0", "openvino==2026.5.1"]
# ///
"""OpenVINO picks the wrong pixels in a TFLite RESIZE_NEAREST_NEIGHBOR with half-pixel centres."""

import tempfile
from pathlib import Path

import numpy as np
import openvino
import tensorflow as tf


@tf.function(input_signature=[tf.TensorSpec([1, 1, 5, 1], name="x")])
def model(x):
    return tf.image.resize(x, [1, 2], "nearest")


x = np.arange(5, dtype=np.float32).reshape(1, 1, 5, 1)
expected = model(x).numpy()
converted = tf.lite.TFLiteConverter.from_concrete_functions(
    [model.get_concrete_function()]
).convert()

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder, "model.tflite")
    path.write_bytes(converted)
    actual = openvino.compile_model(path, "CPU", {"INFERENCE_PRECISION_HINT": "f32"})(x)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
