# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "apache-tvm==0.27.0.post1"]
# ///
"""TVM from 0.26 gives the mask of Dropout as floats."""

import numpy as np
import onnx.parser
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[2] x) => (float[2] y, bool[2] mask) {
        y, mask = Dropout (x)
    }
""")
inputs = {"x": np.float32([1, 2])}
expected = np.array([True, True])

module = from_onnx(model)
machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
actual = machine["main"](*map(tvm.runtime.tensor, inputs.values()))[1].numpy()
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.array_equal(actual, expected)
