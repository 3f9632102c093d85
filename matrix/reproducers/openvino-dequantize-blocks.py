# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "openvino==2025.4.1"]
# ///
"""OpenVINO 2025.4 gives wrong values for a DequantizeLinear in blocks."""

import numpy as np
import onnx.parser
import openvino

model = onnx.parser.parse_model("""
    <ir_version: 10, opset_import: ["": 21]>
    case (uint8[1,4,2] x, float[1,2,2] scale) => (float[1,4,2] y) {
        y = DequantizeLinear <axis = 1, block_size = 2> (x, scale)
    }
""")
inputs = {"x": np.ones((1, 4, 2), np.uint8), "scale": np.float32([[[1, 2], [3, 4]]])}
expected = np.float32([[[1, 2], [1, 2], [3, 4], [3, 4]]])

core = openvino.Core()
settings = {"INFERENCE_PRECISION_HINT": "f32"}
compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
actual = compiled(inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
