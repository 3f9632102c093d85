# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "apache-tvm==0.27.0.post1"]
# ///
"""TVM does not broadcast the shape of an Expand against its input."""

import numpy as np
import onnx.parser
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[2,1] x, int64[2] shape) => (float[2,2] y) {
        y = Expand (x, shape)
    }
""")
inputs = {"x": np.float32([[1], [2]]), "shape": np.int64([1, 2])}
expected = np.float32([[1, 1], [2, 2]])

module = from_onnx(model)
machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
actual = machine["main"](*map(tvm.runtime.tensor, inputs.values())).numpy()
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
