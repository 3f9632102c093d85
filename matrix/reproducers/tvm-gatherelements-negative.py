# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "apache-tvm==0.26.0"]
# ///
"""TVM before 0.27 reads outside the tensor for a negative index of GatherElements."""

import numpy as np
import onnx.parser
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[3] x, int64[1] indices) => (float[1] y) {
        y = GatherElements (x, indices)
    }
""")
inputs = {"x": np.float32([5, 6, 7]), "indices": np.int64([-1])}
expected = np.float32([7])

module = from_onnx(model)
machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
actual = machine["main"](*map(tvm.runtime.tensor, inputs.values())).numpy()
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
