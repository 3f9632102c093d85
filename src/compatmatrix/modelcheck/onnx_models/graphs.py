"""What can be read off an ONNX graph without running it."""

from typing import Any, Dict, Iterable, Iterator, List, Set

from onnx import TensorProto

_RANDOM = ("Random", "Bernoulli", "Multinomial")
_ROUNDS = ("Quantize", "QLinear", "QGemm", "QAttention", "NBits")
_HALF = (TensorProto.FLOAT16, TensorProto.BFLOAT16)
_KEEP_VALUES = {"Cast", "Identity", "Reshape", "Squeeze", "Unsqueeze", "Flatten", "Transpose"}


def inner_graphs(node: Any) -> List[Any]:
    graphs: List[Any] = []
    for attribute in node.attribute:
        graphs += [attribute.g] if attribute.HasField("g") else attribute.graphs
    return graphs


def nodes_within(nodes: Iterable[Any]) -> Iterator[Any]:
    """Yield the nodes, and those in their branches and loop bodies."""
    for node in nodes:
        yield node
        for graph in inner_graphs(node):
            yield from nodes_within(graph.node)


def all_nodes(model: Any) -> List[Any]:
    in_functions = [node for function in model.functions for node in function.node]
    return list(nodes_within([*model.graph.node, *in_functions]))


def all_tensors(model: Any) -> Iterator[Any]:
    """Yield every stored tensor: the weights, and the attributes of nodes."""
    yield from model.graph.initializer
    for sparse in model.graph.sparse_initializer:
        yield from (sparse.values, sparse.indices)
    for node in all_nodes(model):
        for graph in inner_graphs(node):
            yield from graph.initializer
        for attribute in node.attribute:
            yield from [attribute.t] if attribute.HasField("t") else attribute.tensors


def reads(node: Any) -> List[str]:
    """Return the tensors that a node uses, with those that its inner graphs take from outside."""
    names = list(node.input)
    for graph in inner_graphs(node):
        own = {value.name for value in (*graph.input, *graph.initializer)}
        own.update(name for inner in graph.node for name in inner.output)
        used = [name for inner in graph.node for name in reads(inner)]
        used += [value.name for value in graph.output]
        names += [name for name in used if name not in own]
    return [name for name in dict.fromkeys(names) if name]


def random_tensors(model: Any) -> Set[str]:
    """Return the tensors that depend on a random operator."""
    functions = {function.name: function.node for function in model.functions}

    def is_random(node: Any) -> bool:
        is_training_dropout = node.op_type == "Dropout" and any(node.input[2:])
        if node.op_type.startswith(_RANDOM) or (is_training_dropout and _trains(node, model)):
            return True
        return any(map(is_random, nodes_within(functions.get(node.op_type, ()))))

    random: Set[str] = set()
    for node in model.graph.node:
        if any(map(is_random, nodes_within([node]))) or random.intersection(reads(node)):
            random.update(node.output)
    return random


def _trains(dropout: Any, model: Any) -> bool:
    """Return whether a Dropout's `training_mode` may be true. Exporters write a constant false."""
    constants = {tensor.name: tensor for tensor in model.graph.initializer}
    for node in all_nodes(model):
        if node.op_type == "Constant":
            constants[node.output[0]] = node.attribute[0].t
    mode = constants.get(dropout.input[2])
    return mode is None or any(mode.raw_data) or any(mode.int32_data)


def quantisers(model: Any) -> int:
    """Return how many nodes round to a few bits. Runtimes may do so where only weights are."""
    operators = [node.op_type for node in all_nodes(model)]
    count = sum(word in operator for operator in operators for word in _ROUNDS)
    return count or operators.count("DequantizeLinear")


def precision(model: Any) -> str:
    """Return the coarsest type of float in the model's inputs, weights and casts."""
    types = {tensor.data_type for tensor in all_tensors(model)}
    types.update(value.type.tensor_type.elem_type for value in model.graph.input)
    for node in all_nodes(model):
        if node.op_type == "Cast":
            types.update(attribute.i for attribute in node.attribute if attribute.name == "to")
    if types.intersection(_HALF):
        return "float16"
    return "float32" if TensorProto.FLOAT in types else "float64"


def table_sizes(graph: Any) -> Dict[str, int]:
    """Return, for each input that indexes a stored table, the length of the shortest such table."""
    shapes = {tensor.name: tensor.dims for tensor in graph.initializer}
    origins = {value.name: value.name for value in graph.input}
    sizes: Dict[str, int] = {}
    for node in graph.node:
        if node.op_type in _KEEP_VALUES and node.input[0] in origins:
            origins[node.output[0]] = origins[node.input[0]]
        elif node.op_type == "DequantizeLinear" and node.input[0] in shapes:
            shapes[node.output[0]] = shapes[node.input[0]]
        elif node.op_type == "Gather" and shapes.get(node.input[0]) and node.input[1] in origins:
            axis = next((attribute.i for attribute in node.attribute), 0)
            size = shapes[node.input[0]][axis]
            origin = origins[node.input[1]]
            sizes[origin] = min(size, sizes.get(origin, size))
    return sizes
