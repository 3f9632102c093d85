# /// script
# requires-python = "==3.11.*"
# dependencies = ["tensorflow==2.21.0", "apache-tvm==0.27.0.post1", "tflite"]
# ///
"""TVM takes SAME padding from the placeholder shape of a TFLite model with open axes."""

import numpy as np
import tensorflow as tf
import tflite
import tvm
from tvm import relax
from tvm.relax.frontend.tflite import from_tflite


@tf.function(input_signature=[tf.TensorSpec([1, None, None, 1], name="x")])
def model(x):
    return tf.nn.max_pool2d(x, ksize=3, strides=2, padding="SAME")


x = np.arange(16, dtype=np.float32).reshape(1, 4, 4, 1)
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
