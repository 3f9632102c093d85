# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "onnxruntime==1.15.1", "numpy<2"]
# ///
"""onnxruntime before 1.16 fuses a normalisation over an inner axis into one over the last."""

import numpy as np
import onnx.parser
import onnxruntime

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[2,2] x) => (float[2,2] y) {
        two = Constant <value = float {2}> ()
        epsilon = Constant <value = float {1e-9}> ()
        scale = Constant <value = float[2] {1, 1}> ()
        bias = Constant <value = float[2] {0, 0}> ()
        mean = ReduceMean <axes = [0]> (x)
        centred = Sub (x, mean)
        squares = Pow (centred, two)
        variance = ReduceMean <axes = [0]> (squares)
        safe = Add (variance, epsilon)
        deviation = Sqrt (safe)
        normal = Div (centred, deviation)
        scaled = Mul (normal, scale)
        y = Add (scaled, bias)
    }
""")
inputs = {"x": np.float32([[0, 1], [2, 7]])}
expected = np.float32([[-1, -1], [1, 1]])

session = onnxruntime.InferenceSession(model.SerializeToString())
actual = session.run(None, inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
