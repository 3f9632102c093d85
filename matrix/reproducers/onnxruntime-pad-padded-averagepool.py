# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "onnxruntime==1.19.2"]
# ///
"""onnxruntime 1.19 to 1.20 folds a Pad into an AveragePool that has padding of its own, and
miscounts.
"""

import numpy as np
import onnx.parser
import onnxruntime

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[1,1,2] x) => (float[1,1,4] y) {
        pads = Constant <value = int64[6] {0, 0, 1, 0, 0, 1}> ()
        padded = Pad (x, pads)
        y = AveragePool <kernel_shape = [3], pads = [1, 1]> (padded)
    }
""")
inputs = {"x": np.float32([[[2, 4]]])}
expected = np.float32([[[1, 2, 2, 2]]])

session = onnxruntime.InferenceSession(model.SerializeToString())
actual = session.run(None, inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
