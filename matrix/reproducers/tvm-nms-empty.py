# /// script
# requires-python = "==3.11.*"
# dependencies = ["onnx", "apache-tvm==0.27.0.post1"]
# ///
"""TVM selects no box if the limit of NonMaxSuppression is an input."""

import numpy as np
import onnx.parser
import tvm
from tvm import relax
from tvm.relax.frontend.onnx import from_onnx

model = onnx.parser.parse_model("""
    <ir_version: 8, opset_import: ["": 17]>
    case (float[1,1,4] boxes, float[1,1,1] scores, int64[1] limit) => (int64[1,3] y) {
        y = NonMaxSuppression (boxes, scores, limit)
    }
""")
inputs = {
    "boxes": np.float32([[[0, 0, 1, 1]]]),
    "scores": np.float32([[[0.9]]]),
    "limit": np.int64([3]),
}
expected = np.int64([[0, 0, 0]])

module = from_onnx(model)
machine = relax.VirtualMachine(tvm.compile(module, target="llvm"), tvm.cpu())
actual = machine["main"](*map(tvm.runtime.tensor, inputs.values())).numpy()
print("expected", repr(expected), "actual", repr(actual), sep="\n")
assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
assert np.array_equal(actual, expected)
