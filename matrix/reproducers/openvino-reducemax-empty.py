# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "openvino==2026.5.1"]
# ///
"""OpenVINO gives the lowest float, not minus infinity, for a ReduceMax of nothing."""

import numpy as np
import onnx.parser
import openvino

model = onnx.parser.parse_model("""
    <ir_version: 9, opset_import: ["": 20]>
    case (float[1,0] x, int64[1] axes) => (float[1,1] y) {
        y = ReduceMax (x, axes)
    }
""")
inputs = {"x": np.zeros((1, 0), np.float32), "axes": np.int64([1])}
expected = np.float32([[-np.inf]])

core = openvino.Core()
settings = {"INFERENCE_PRECISION_HINT": "f32"}
compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
actual = compiled(inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
