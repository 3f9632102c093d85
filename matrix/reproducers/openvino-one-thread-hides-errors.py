# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "openvino==2025.4.1"]
# ///
"""OpenVINO 2025.2 to 2026.2 gives an empty tensor in place of an error, when it runs in one
thread.
"""

import numpy as np
import onnx.parser
import openvino

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[0,3,4] x, int64[3] shape) => (float[3,4,0] y) {
        y = Reshape <allowzero = 1> (x, shape)
    }
""")
inputs = {"x": np.zeros((0, 3, 4), np.float32), "shape": np.int64([3, 4, 0])}
expected = np.zeros((3, 4, 0), np.float32)

core = openvino.Core()
settings = {"INFERENCE_PRECISION_HINT": "f32", "INFERENCE_NUM_THREADS": 1}
compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
actual = compiled(inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
