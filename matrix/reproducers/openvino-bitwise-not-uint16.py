# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "openvino==2024.6.0"]
# ///
"""OpenVINO before 2025.4 gives zeros for a BitwiseNot of uint16."""

import numpy as np
import onnx.parser
import openvino

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 18]>
    case (uint16[2] x) => (uint16[2] y) {
        y = BitwiseNot (x)
    }
""")
inputs = {"x": np.uint16([0, 1])}
expected = np.uint16([65535, 65534])

core = openvino.Core()
settings = {"INFERENCE_PRECISION_HINT": "f32"}
compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
actual = compiled(inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.array_equal(actual, expected)
