# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "apache-tvm==0.27.0.post1"]
# ///
"""TVM gives scalars for the mean and deviation of LayerNormalization."""

import numpy as np
import onnx.parser
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[1,2] x, float[2] scale, float[2] bias)
        => (float[1,2] y, float[1,1] mean, float[1,1] inverse) {
        y, mean, inverse = LayerNormalization (x, scale, bias)
    }
""")
inputs = {"x": np.float32([[1, 3]]), "scale": np.float32([1, 1]), "bias": np.float32([0, 0])}
expected = np.float32([[2]])

module = from_onnx(model)
machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
actual = machine["main"](*map(tvm.runtime.tensor, inputs.values()))[1].numpy()
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
