# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "apache-tvm==0.25.0.post1", "apache-tvm-ffi==0.1.12"]
# ///
"""TVM before 0.26 ignores the start and end of Shape."""

import numpy as np
import onnx.parser
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[2,3] x) => (int64[1] y) {
        y = Shape <start = 1> (x)
    }
""")
inputs = {"x": np.zeros((2, 3), np.float32)}
expected = np.int64([3])

module = from_onnx(model)
machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
actual = np.array(machine["main"](tvm.runtime.tensor(inputs["x"])))
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.array_equal(actual, expected)
