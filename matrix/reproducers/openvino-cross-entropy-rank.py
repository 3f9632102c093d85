# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "openvino==2024.6.0"]
# ///
"""OpenVINO before 2025.2 gives a wrong SoftmaxCrossEntropyLoss for scores of more than two axes."""

import numpy as np
import onnx.parser
import openvino

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[1,3,2] scores, int64[1,2] labels) => (float[1,2] y) {
        y = SoftmaxCrossEntropyLoss <reduction = "none"> (scores, labels)
    }
""")
inputs = {"scores": np.zeros((1, 3, 2), np.float32), "labels": np.int64([[0, 2]])}
expected = np.float32(np.log([[3, 3]]))

core = openvino.Core()
settings = {"INFERENCE_PRECISION_HINT": "f32"}
compiled = core.compile_model(core.read_model(model.SerializeToString()), "CPU", settings)
actual = compiled(inputs)[0]
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
