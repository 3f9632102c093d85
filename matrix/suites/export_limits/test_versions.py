"""One trivial ONNX model at each opset and each IR version, to find where a runtime stops.

tf2onnx goes no higher than opset 18, so these are made with onnx's own helpers.
"""

import numpy as np
import onnx
import pytest
from comparison import save_example
from onnx import helper

from compatmatrix.testing import produce

# Every runtime here takes these, so each model tries one limit alone.
OLD_OPSET = 15
OLD_IR_VERSION = 8


def save_negation(folder, opset, ir_version):
    x, y = (helper.make_tensor_value_info(name, onnx.TensorProto.FLOAT, [2]) for name in "xy")
    graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "negation", [x], [y])
    opsets = [helper.make_opsetid("", opset)]
    model = helper.make_model(graph, opset_imports=opsets, ir_version=ir_version)
    onnx.save(model, str(folder / "model.onnx"))
    values = np.array([1.5, -2], np.float32)
    save_example(folder, values, -values)


@pytest.mark.parametrize("opset", range(17, onnx.defs.onnx_opset_version() + 1))
def test_opset(opset):
    save_negation(produce(f"neg-opset{opset}.onnx"), opset, OLD_IR_VERSION)


@pytest.mark.parametrize("ir_version", range(OLD_IR_VERSION, onnx.IR_VERSION + 1))
def test_ir_version(ir_version):
    save_negation(produce(f"neg-ir{ir_version}.onnx"), OLD_OPSET, ir_version)
