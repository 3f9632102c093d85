# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "onnxruntime==1.32.0"]
# ///
"""onnxruntime turns (1 / x) * y into y / x, which differs for integers."""

import numpy as np
import onnx.parser
import onnxruntime

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (int64[2] x) => (int64[2] y) {
        one = Constant <value = int64 {1}> ()
        ten = Constant <value = int64 {10}> ()
        inverse = Div (one, x)
        product = Mul (inverse, ten)
        y = Abs (product)
    }
""")
inputs = {"x": np.int64([2, 3])}
expected = np.int64([0, 0])

session = onnxruntime.InferenceSession(model.SerializeToString())
actual = session.run(None, inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.array_equal(actual, expected)
