"""The user's .onnx file, as the producer sees it."""

from pathlib import Path
from typing import Any, List, Optional

import onnx

from ..errors import BadInputError
from ..source import Arrays, Dimension, Source, Tensor
from . import graphs
from .files import external_files, read_model, unknown_operators
from .references import Reference


class OnnxSource(Source):
    def __init__(self, path: Path) -> None:
        model = read_model(path)
        self.external_files = tuple(path.parent / x for x in external_files(model, path.parent))
        unknown = unknown_operators(model)
        if unknown:
            raise BadInputError(
                "the model needs custom operators, which neither ONNX nor onnxruntime defines: "
                + ", ".join(unknown)
            )
        stored = {tensor.name for tensor in model.graph.initializer}
        sizes = graphs.table_sizes(model.graph)
        fed = [value for value in model.graph.input if value.name not in stored]
        self.inputs = [_tensor(value, sizes.get(value.name)) for value in fed]
        self.outputs = [_tensor(value) for value in model.graph.output]
        for tensor in self.inputs:
            if tensor.dtype is None:
                raise BadInputError("its input {!r} is not a tensor".format(tensor.name))
        self.precision = graphs.precision(model)
        self.quantisers = graphs.quantisers(model)
        self._random = graphs.random_tensors(model)
        self._reference = Reference(path, None if self.external_files else model)

    def run(self, inputs: Arrays) -> List[Any]:
        outputs = self._reference.run(inputs)
        self.reference = self._reference.name
        return outputs

    def random_outputs(self, inputs: Arrays) -> List[str]:
        return [tensor.name for tensor in self.outputs if tensor.name in self._random]


def _tensor(value: Any, table_size: Optional[int] = None) -> Tensor:
    declared = value.type.tensor_type
    if not declared.elem_type:
        return Tensor(value.name, None, None)
    dtype = onnx.helper.tensor_dtype_to_np_dtype(declared.elem_type)
    if dtype.isbuiltin != 1:
        raise BadInputError(
            "{!r} is of type {}, which numpy lacks; put a Cast there".format(value.name, dtype)
        )
    shape = tuple(map(_dimension, declared.shape.dim)) if declared.HasField("shape") else None
    return Tensor(value.name, "str" if dtype.kind == "O" else dtype.name, shape, table_size)


def _dimension(dimension: Any) -> Dimension:
    # Some exporters write -1 or 0 for a size that is not known.
    return int(dimension.dim_value) if dimension.dim_value > 0 else dimension.dim_param or None
