# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "openvino==2026.5.1"]
# ///
"""OpenVINO from 2025.0 ignores the peepholes of LSTM."""

import numpy as np
import onnx.parser
import openvino

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[1,1,1] x, float[1,4,1] w, float[1,1,1] c, float[1,3] p) => (float[1,1,1,1] y) {
        y = LSTM <hidden_size = 1> (x, w, w, , , x, c, p)
    }
""")
inputs = {
    "x": np.float32([[[0]]]),
    "w": np.zeros((1, 4, 1), np.float32),
    "c": np.float32([[[1]]]),
    "p": np.float32([[0, 0, 50]]),
}
expected = np.float32([[[[np.tanh(1) / 2]]]])  # The peephole opens the forget gate.

core = openvino.Core()
settings = {"INFERENCE_PRECISION_HINT": "f32"}
compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
actual = compiled(inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
