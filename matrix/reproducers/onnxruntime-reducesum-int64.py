# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "onnxruntime==1.32.0"]
# ///
"""onnxruntime from 1.27 loses the low bits of a ReduceSum of large int64 values."""

import numpy as np
import onnx.parser
import onnxruntime

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (int64[2] x) => (int64[1] y) {
        y = ReduceSum (x)
    }
""")
inputs = {"x": np.int64([2**53, 1])}
expected = np.int64([2**53 + 1])

session = onnxruntime.InferenceSession(model.SerializeToString())
actual = session.run(None, inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.array_equal(actual, expected)
