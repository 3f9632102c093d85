# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "apache-tvm==0.25.0.post1", "apache-tvm-ffi==0.1.12"]
# ///
"""TVM before 0.26 takes no absolute value in LpPool, and gives NaN."""

import numpy as np
import onnx.parser
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 18]>
    case (float[1,1,2] x) => (float[1,1,1] y) {
        y = LpPool <kernel_shape = [2], p = 3> (x)
    }
""")
inputs = {"x": np.float32([[[-2, 0]]])}
expected = np.float32([[[2]]])

module = from_onnx(model)
machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
actual = machine["main"](*map(tvm.runtime.tensor, inputs.values())).numpy()
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
