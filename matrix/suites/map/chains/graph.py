"""Building an ONNX model node by node, while the reference evaluator computes each node."""

from typing import NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper
from onnx.reference import ReferenceEvaluator

# Every runtime on the map takes these.
OPSET = 17
IR_VERSION = 8


class Value(NamedTuple):
    name: str
    array: np.ndarray


class Graph:
    def __init__(self, values):
        self.input = Value("x", values)
        self._random = np.random.RandomState(0)
        self._nodes = []
        self._constants = []

    def node(self, operator, *inputs, **attributes):
        """Add a node, and return its output. An input that is not a `Value` becomes a constant."""
        values = [one if isinstance(one, Value) else self._constant(one) for one in inputs]
        name = f"t{len(self._nodes)}"
        node = helper.make_node(operator, [value.name for value in values], [name], **attributes)
        self._nodes.append(node)
        graph = helper.make_graph(
            [node],
            "node",
            [_declared(value) for value in dict(values).items()],
            [helper.make_empty_tensor_value_info(name)],
        )
        # The evaluator has DequantizeLinear only from opset 19, which just adds types to it.
        opset = 19 if operator == "DequantizeLinear" else OPSET
        with np.errstate(all="ignore"):
            (result,) = ReferenceEvaluator(graph, opsets={"": opset}).run(None, dict(values))
        result = np.asarray(result)
        if result.dtype == np.float64:  # numpy widened it: no chain has doubles.
            result = result.astype(np.float32)
        return Value(name, result)

    def weights(self, *shape, low=-1.0, high=1.0):
        return self._random.uniform(low, high, shape).astype(np.float32)

    def model(self, output):
        graph = helper.make_graph(
            self._nodes, "chain", [_declared(self.input)], [_declared(output)], self._constants
        )
        opsets = [helper.make_opsetid("", OPSET)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION)
        onnx.checker.check_model(model, full_check=True)
        return model

    def _constant(self, values):
        constant = Value(f"c{len(self._constants)}", np.asarray(values))
        self._constants.append(numpy_helper.from_array(constant.array, constant.name))
        return constant


def _declared(value):
    name, array = value
    element_type = helper.np_dtype_to_tensor_dtype(array.dtype)
    return helper.make_tensor_value_info(name, element_type, array.shape)
