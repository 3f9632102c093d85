# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "openvino==2024.6.0"]
# ///
"""OpenVINO before 2025.4 gives the wrong shape for a ConvTranspose with SAME padding."""

import numpy as np
import onnx.parser
import openvino

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[1,1,2] x, float[1,1,3] w) => (float[1,1,4] y) {
        y = ConvTranspose <auto_pad = "SAME_UPPER", strides = [2]> (x, w)
    }
""")
inputs = {"x": np.float32([[[1, 2]]]), "w": np.float32([[[1, 1, 1]]])}
expected = np.float32([[[1, 1, 3, 2]]])

core = openvino.Core()
settings = {"INFERENCE_PRECISION_HINT": "f32"}
compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
actual = compiled(inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
