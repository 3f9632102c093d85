# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "openvino==2026.5.1"]
# ///
"""OpenVINO from 2025.2 ignores the keep_aspect_ratio_policy of Resize."""

import numpy as np
import onnx.parser
import openvino

model = onnx.parser.parse_model("""
    <ir_version: 9, opset_import: ["": 19]>
    case (float[1,1,1,1] x, int64[2] sizes) => (float[1,1,2,2] y) {
        y = Resize <axes = [2, 3], keep_aspect_ratio_policy = "not_larger"> (x, , , sizes)
    }
""")
inputs = {"x": np.float32([[[[1]]]]), "sizes": np.int64([2, 3])}
expected = np.float32([[[[1, 1], [1, 1]]]])

core = openvino.Core()
settings = {"INFERENCE_PRECISION_HINT": "f32"}
compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
actual = compiled(inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
