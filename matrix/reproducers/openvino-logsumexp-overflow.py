# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "openvino==2025.4.1"]
# ///
"""OpenVINO before 2026.3 overflows in ReduceLogSumExp."""

import numpy as np
import onnx.parser
import openvino

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[2] x) => (float[1] y) {
        y = ReduceLogSumExp (x)
    }
""")
inputs = {"x": np.float32([1000, 0])}
expected = np.float32([1000])

core = openvino.Core()
settings = {"INFERENCE_PRECISION_HINT": "f32"}
compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
actual = compiled(inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
