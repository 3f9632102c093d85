# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "openvino==2026.5.1"]
# ///
"""OpenVINO ignores the exclude_outside of a cubic Resize, which tf2onnx sets."""

import numpy as np
import onnx.parser
import openvino

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[1,1,1,2] x, int64[4] sizes) => (float[1,1,1,4] y) {
        y = Resize <mode = "cubic", cubic_coeff_a = -0.5, exclude_outside = 1> (x, , , sizes)
    }
""")
inputs = {"x": np.float32([[[[0, 1]]]]), "sizes": np.int64([1, 1, 1, 4])}
expected = np.float32([[[[-3 / 34, 29 / 140, 111 / 140, 37 / 34]]]])

core = openvino.Core()
settings = {"INFERENCE_PRECISION_HINT": "f32"}
compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
actual = compiled(inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
