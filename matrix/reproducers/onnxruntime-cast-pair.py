# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "onnxruntime==1.16.3", "numpy<2"]
# ///
"""onnxruntime before 1.17 drops a Cast to a narrower integer and back."""

import numpy as np
import onnx.parser
import onnxruntime

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (int64[1] x) => (int64[1] y) {
        positive = Abs (x)
        byte = Cast <to = 3> (positive)
        y = Cast <to = 7> (byte)
    }
""")
inputs = {"x": np.int64([257])}
expected = np.int64([1])

session = onnxruntime.InferenceSession(model.SerializeToString())
actual = session.run(None, inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.array_equal(actual, expected)
