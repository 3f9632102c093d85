# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "openvino==2024.6.0"]
# ///
"""OpenVINO before 2025.4 saturates a large int64 when it casts it to int8, where ONNX keeps the
low bits.
"""

import numpy as np
import onnx.parser
import openvino

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (int64[1] x) => (int64[1] y) {
        positive = Abs (x)
        byte = Cast <to = 3> (positive)
        y = Cast <to = 7> (byte)
    }
""")
inputs = {"x": np.int64([257])}
expected = np.int64([1])

core = openvino.Core()
settings = {"INFERENCE_PRECISION_HINT": "f32"}
compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
actual = compiled(inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.array_equal(actual, expected)
