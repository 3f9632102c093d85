# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "onnxruntime==1.16.3", "numpy<2"]
# ///
"""onnxruntime before 1.17 gives no values for a reduction over an empty axis."""

import numpy as np
import onnx.parser
import onnxruntime

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[2,0] x) => (float[2,1] y) {
        axes = Constant <value = int64[1] {1}> ()
        y = ReduceSum (x, axes)
    }
""")
inputs = {"x": np.zeros((2, 0), np.float32)}
expected = np.float32([[0], [0]])

session = onnxruntime.InferenceSession(model.SerializeToString())
actual = session.run(None, inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
