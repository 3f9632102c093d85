"""Parts of an ONNX graph as models of their own, fed with the reference's tensors."""

from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Set

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ..arrays import as_array
from ..onnx_models.graphs import random_tensors, reads
from ..source import Arrays

_FIRST_IR_WITH_PLAIN_WEIGHTS = 4
"""Before it, each weight is declared as an input too."""


class Piece(NamedTuple):
    model: Any
    inputs: Arrays
    expected: Arrays
    """It is empty if the reference has no value for one of the outputs."""


class Graph:
    def __init__(self, model: Any, inputs: Arrays) -> None:
        self.model = model
        self.nodes = list(model.graph.node)
        self.values = dict(inputs)
        """The reference's value of each tensor, as far as it is known."""
        self._reads = list(map(reads, self.nodes))
        self._weights = {tensor.name: tensor for tensor in model.graph.initializer}
        self._declared = {value.name: value for value in model.graph.input}
        self._results = {value.name for value in model.graph.output}
        self._makers = {name: n for n, node in enumerate(self.nodes) for name in node.output}
        self._fixed = self._fixed_tensors()

    def _fixed_tensors(self) -> Set[str]:
        """Return the tensors that follow from weights and shapes, which a runtime may fold."""
        fixed = set(self._weights)
        random = random_tensors(self.model)
        for node, names in zip(self.nodes, self._reads):
            if node.op_type in ("Shape", "Size") or fixed.issuperset(names):
                fixed.update(name for name in node.output if name not in random)
        return fixed

    def without(self, operators: Sequence[str]) -> List[int]:
        """Return the nodes that neither are such an operator nor depend on one."""
        lost: Set[str] = set()
        kept = []
        for number, node in enumerate(self.nodes):
            if node.op_type in operators or lost.intersection(self._reads[number]):
                lost.update(node.output)
            else:
                kept.append(number)
        return kept

    def nearest_first(self, last: int) -> List[int]:
        """Return a node, then those that feed it, then all others that come before it."""
        found = {last: None}
        waiting = [last]
        for number in waiting:
            for maker in (self._makers[x] for x in self._reads[number] if x in self._makers):
                if maker not in found and maker < last:
                    found[maker] = None
                    waiting.append(maker)
        return [*found, *(number for number in reversed(range(last)) if number not in found)]

    def piece(self, numbers: Sequence[int], show_all: bool = False) -> Optional[Piece]:
        """Return these nodes as a model, or None if the value of one of its inputs is unknown."""
        made = [name for number in numbers for name in self.nodes[number].output if name]
        needed = dict.fromkeys(name for number in numbers for name in self._reads[number])
        graph = onnx.GraphProto(name="piece", node=[self.nodes[number] for number in numbers])
        inputs = {}
        inside = set(made)
        for name in needed:
            if name in inside:
                continue
            if name in self._weights:
                self._add_weight(graph, self._weights[name])
            elif name not in self.values:
                return None
            elif name in self._fixed:
                self._add_weight(graph, numpy_helper.from_array(self.values[name], name))
            else:
                graph.input.append(self._declared.get(name) or self._declaration(name))
                inputs[name] = self.values[name]
        outputs = made if show_all else self._outputs(numbers, made, set(needed))
        graph.output.extend(map(self._declaration, outputs))
        is_known = all(name in self.values for name in outputs)
        expected = {name: self.values[name] for name in outputs} if is_known else {}
        return Piece(self.like_the_whole(graph), inputs, expected)

    def like_the_whole(self, graph: Any) -> Any:
        """Return a graph as a model with the whole one's versions, and the functions it calls."""
        model = onnx.ModelProto(
            graph=graph, ir_version=self.model.ir_version, opset_import=self.model.opset_import
        )
        model.functions.extend(self.model.functions)
        return model

    def _outputs(self, numbers: Sequence[int], made: List[str], used_inside: Set[str]) -> List[str]:
        """Return the tensors that the whole graph uses elsewhere.

        Showing any other could stop a fusion, and so hide the fault.
        """
        chosen = set(numbers)
        wanted = set(self._results)
        for number, names in enumerate(self._reads):
            if number not in chosen:
                wanted.update(names)
        ends = [name for name in made if name in wanted]
        of_last = self.nodes[numbers[-1]].output
        # A weight or a shape is no telling output, and some runtimes cannot return one.
        telling = [name for name in ends if name not in self._fixed or name in of_last]
        return telling or ends or [name for name in made if name not in used_inside]

    def _add_weight(self, graph: Any, tensor: Any) -> None:
        graph.initializer.append(tensor)
        if tensor.name in self._declared or self.model.ir_version < _FIRST_IR_WITH_PLAIN_WEIGHTS:
            declared = helper.make_tensor_value_info(tensor.name, tensor.data_type, tensor.dims)
            graph.input.append(declared)

    def _declaration(self, name: str) -> Any:
        if name not in self.values:
            return onnx.ValueInfoProto(name=name)
        value = self.values[name]
        dtype = np.dtype(object) if value.dtype.kind == "U" else value.dtype
        return helper.make_tensor_value_info(
            name, helper.np_dtype_to_tensor_dtype(dtype), value.shape
        )


def plain_tensors(names: Sequence[str], values: Sequence[Any]) -> Dict[str, Any]:
    """Return the values that a piece can be fed: not sequences, maps or types that numpy lacks."""
    return {
        name: as_array(value)
        for name, value in zip(names, values)
        if isinstance(value, (np.ndarray, np.generic)) and value.dtype.kind != "V"
    }
