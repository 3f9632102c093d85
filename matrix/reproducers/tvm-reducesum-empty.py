# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "apache-tvm==0.25.0.post1", "apache-tvm-ffi==0.1.12"]
# ///
"""TVM before 0.26 gives uninitialised memory for a ReduceSum over an empty axis."""

import numpy as np
import onnx.parser
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[1,0,6] x) => (float[1,1,6] y) {
        axes = Constant <value = int64[1] {1}> ()
        three = Constant <value = float {3}> ()
        sums = ReduceSum (x, axes)
        y = Add (sums, three)
    }
""")
inputs = {"x": np.zeros((1, 0, 6), np.float32)}
expected = np.full((1, 1, 6), 3, np.float32)

module = from_onnx(model)
machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
actual = machine["main"](*map(tvm.runtime.tensor, inputs.values())).numpy()
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.allclose(actual, expected, rtol=1e-4, atol=1e-5, equal_nan=True)
