# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "apache-tvm==0.27.0.post1"]
# ///
"""TVM turns the momentum of BatchNormalization round, so its running statistics are wrong."""

import numpy as np
import onnx.parser
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[2,1] x, float[1] one, float[1] zero)
        => (float[2,1] y, float[1] mean, float[1] variance) {
        y, mean, variance = BatchNormalization <training_mode = 1, momentum = 0.9>
            (x, one, zero, zero, one)
    }
""")
inputs = {"x": np.float32([[1], [3]]), "one": np.float32([1]), "zero": np.float32([0])}
expected = np.float32([0.2])  # 0.9 of the running mean, which is 0, and 0.1 of the batch's, 2

module = from_onnx(model)
machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
actual = machine["main"](*map(tvm.runtime.tensor, inputs.values()))[1].numpy()
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
