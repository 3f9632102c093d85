# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "openvino==2026.5.1"]
# ///
"""OpenVINO from 2026.5 gives zeros where a computed value goes both to IsNaN and to Where, as in
AutoContrast.
"""

import numpy as np
import onnx.parser
import openvino

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[2] x) => (float[2] y) {
        negated = Neg (x)
        lost = IsNaN (negated)
        y = Where (lost, x, negated)
    }
""")
inputs = {"x": np.float32([7, 8])}
expected = np.float32([-7, -8])

core = openvino.Core()
settings = {"INFERENCE_PRECISION_HINT": "f32"}
compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
actual = compiled(inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
