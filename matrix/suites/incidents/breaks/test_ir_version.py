"""onnx's helpers stamp a model with their newest IR version, even when it uses nothing new."""

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper

from compatmatrix.testing import stage


@pytest.mark.parametrize("stamp", [{}, {"ir_version": 7}], ids=["default", "ir7"])
def test_negate(stamp):
    values = np.arange(4, dtype="float32")
    with stage("build"):
        x, y = (helper.make_tensor_value_info(name, TensorProto.FLOAT, [4]) for name in "xy")
        graph = helper.make_graph([helper.make_node("Neg", ["x"], ["y"])], "negate", [x], [y])
        model = helper.make_model(graph, opset_imports=[helper.make_opsetid("", 13)], **stamp)
    with stage("load"):
        session = onnxruntime.InferenceSession(model.SerializeToString())
    with stage("run"):
        (actual,) = session.run(None, {"x": values})
    with stage("compare"):
        np.testing.assert_array_equal(actual, -values)
