# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "onnxruntime==1.26.0"]
# ///
"""onnxruntime before 1.27 loses the variance in LayerNormalization where the mean is large."""

import numpy as np
import onnx.parser
import onnxruntime

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[1,2] x) => (float[1,2] y) {
        scale = Constant <value = float[2] {1, 1}> ()
        y = LayerNormalization (x, scale)
    }
""")
inputs = {"x": np.float32([[3000, 3003]])}
expected = np.float32([[-1, 1]])

session = onnxruntime.InferenceSession(model.SerializeToString())
actual = session.run(None, inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
