"""Small ONNX models with known faults."""

import numpy as np
import onnx
from onnx import TensorProto, helper, numpy_helper

from compatmatrix.modelcheck.settings import Settings

IMAGE = [1, 2, 6, 6]


def value(name, shape, element_type=TensorProto.FLOAT):
    return helper.make_tensor_value_info(name, element_type, shape)


def model_of(nodes, inputs, outputs, weights=None, opset=17, ir_version=8):
    tensors = [numpy_helper.from_array(array, name) for name, array in (weights or {}).items()]
    graph = helper.make_graph(nodes, "test", inputs, outputs, tensors)
    opsets = [helper.make_opsetid("", opset)]
    return helper.make_model(graph, opset_imports=opsets, ir_version=ir_version)


def saved(model, path, **options):
    onnx.save(model, path, **options)
    return path


def settings_for(path, **options):
    plain = dict.fromkeys(Settings._fields) | {"model": str(path), "format": "onnx", "shapes": {}}
    return Settings(**plain | options)


def scaling(**versions):
    """Return y = x * w, for four numbers."""
    nodes = [helper.make_node("Mul", ["x", "w"], ["y"], "scale")]
    weights = {"w": np.array([1, 2, 3, 4], "float32")}
    return model_of(nodes, [value("x", ["n", 4])], [value("y", ["n", 4])], weights, **versions)


def hidden_pad_and_pool(node_count=500, place=311):
    """Return a chain with one Pad into a MaxPool, and unrelated nodes listed between the two."""
    random = np.random.RandomState(1)
    weights = {"pads": np.array([0, 0, 1, 1, 0, 0, 1, 1])}
    nodes = []

    def harmless(source, result):
        operator = ["Add", "Neg", "Mul", "Sub"][len(nodes) % 4]
        inputs = [source]
        if operator != "Neg":
            low, high = (0.98, 1.02) if operator == "Mul" else (-0.05, 0.05)
            inputs.append(f"weight{len(nodes)}")
            weights[inputs[1]] = random.uniform(low, high, IMAGE).astype("float32")
        nodes.append(helper.make_node(operator, inputs, [result], f"node{len(nodes)}"))
        return result

    main = side = "x"
    while len(nodes) < place:
        main = harmless(main, f"t{len(nodes)}")
    nodes.append(helper.make_node("Pad", [main, "pads"], ["padded"], "the_pad"))
    for _ in range(7):
        side = harmless(side, f"t{len(nodes)}")
    nodes.append(helper.make_node("MaxPool", ["padded"], ["pooled"], "pool", kernel_shape=[3, 3]))
    main = "pooled"
    while len(nodes) < node_count - 1:
        main = harmless(main, f"t{len(nodes)}")
    nodes.append(helper.make_node("Add", [main, side], ["y"], "last"))
    return model_of(nodes, [value("x", IMAGE)], [value("y", IMAGE)], weights)


def lstm():
    random = np.random.RandomState(0)
    weights = {
        "w": random.standard_normal((1, 16, 3)).astype("float32"),
        "r": random.standard_normal((1, 16, 4)).astype("float32"),
    }
    nodes = [
        helper.make_node("Tanh", ["x"], ["squashed"], "squash"),
        helper.make_node("LSTM", ["squashed", "w", "r"], ["states"], "memory", hidden_size=4),
        helper.make_node("Relu", ["states"], ["y"], "clip"),
    ]
    return model_of(nodes, [value("x", [5, 1, 3])], [value("y", [5, 1, 1, 4])], weights)
