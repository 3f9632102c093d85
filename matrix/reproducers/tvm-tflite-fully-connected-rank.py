# /// script
# requires-python = "==3.11.*"
# dependencies = ["tensorflow==2.13.1", "apache-tvm==0.26.0", "tflite"]
# ///
"""TVM adds an axis to the output of attention that TensorFlow 2.13 converted to TFLite."""

import numpy as np
import tensorflow as tf
import tflite
import tvm
from tvm import relax
from tvm.relax.frontend.tflite import from_tflite

attention = tf.keras.layers.MultiHeadAttention(num_heads=2, key_dim=4)
attention(tf.zeros([2, 5, 8]), tf.zeros([2, 5, 8]))


@tf.function(input_signature=[tf.TensorSpec([2, 5, 8], name="x")])
def model(x):
    return attention(x, x)


x = np.ones((2, 5, 8), np.float32)
expected = model(x).numpy()
converted = tf.lite.TFLiteConverter.from_concrete_functions(
    [model.get_concrete_function()]
).convert()

module = from_tflite(tflite.Model.GetRootAsModel(converted, 0), {"x": list(x.shape)})
machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
actual = machine["main"](tvm.runtime.tensor(x)).numpy()
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
