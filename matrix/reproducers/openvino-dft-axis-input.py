# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "openvino==2026.5.1"]
# ///
"""OpenVINO ignores the axis of DFT, which is an input from opset 20."""

import numpy as np
import onnx.parser
import openvino

model = onnx.parser.parse_model("""
    <ir_version: 9, opset_import: ["": 20]>
    case (float[1,2,2,1] x, int64 axis) => (float[1,2,2,2] y) {
        y = DFT (x, , axis)
    }
""")
inputs = {"x": np.float32([[[[1], [2]], [[3], [4]]]]), "axis": np.array(2)}
expected = np.float32([[[[3, 0], [-1, 0]], [[7, 0], [-1, 0]]]])

core = openvino.Core()
settings = {"INFERENCE_PRECISION_HINT": "f32"}
compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
actual = compiled({port: inputs[port.any_name] for port in compiled.inputs})[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
