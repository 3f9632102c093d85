# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "openvino==2026.5.1"]
# ///
"""OpenVINO ignores the antialias of Resize."""

import numpy as np
import onnx.parser
import openvino

model = onnx.parser.parse_model("""
    <ir_version: 9, opset_import: ["": 19]>
    case (float[1,1,1,4] x, int64[4] sizes) => (float[1,1,1,1] y) {
        y = Resize <mode = "linear", antialias = 1, exclude_outside = 1> (x, , , sizes)
    }
""")
inputs = {"x": np.float32([[[[24, 0, 0, 0]]]]), "sizes": np.int64([1, 1, 1, 1])}
expected = np.float32([[[[5]]]])

core = openvino.Core()
settings = {"INFERENCE_PRECISION_HINT": "f32"}
compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
actual = compiled(inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
