# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "openvino==2026.5.1"]
# ///
"""OpenVINO keeps a last window of MaxPool that starts in the padding."""

import numpy as np
import onnx.parser
import openvino

model = onnx.parser.parse_model("""
    <ir_version: 10, opset_import: ["": 22]>
    case (float[1,1,2,2] x) => (float[1,1,1,1] y) {
        y = MaxPool <kernel_shape = [1, 1], strides = [2, 2], ceil_mode = 1> (x)
    }
""")
inputs = {"x": np.float32([[[[1, 2], [3, 4]]]])}
expected = np.float32([[[[1]]]])

core = openvino.Core()
settings = {"INFERENCE_PRECISION_HINT": "f32"}
compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
actual = compiled(inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
