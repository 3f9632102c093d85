# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "openvino==2026.5.1"]
# ///
"""OpenVINO gives garbage for a Tile that repeats each of four axes."""

import numpy as np
import onnx.parser
import openvino

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[2,2,2,2] x, int64[4] repeats) => (float[4,4,4,4] y) {
        y = Tile (x, repeats)
    }
""")
inputs = {
    "x": np.arange(1, 17, dtype=np.float32).reshape(2, 2, 2, 2),
    "repeats": np.int64([2, 2, 2, 2]),
}
expected = np.tile(inputs["x"], inputs["repeats"])

core = openvino.Core()
settings = {"INFERENCE_PRECISION_HINT": "f32"}
compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
actual = compiled(inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
