"""Replacing the user's weights and data in a piece with seeded random numbers."""

from typing import Any, Tuple

import numpy as np
import onnx
from onnx import TensorProto, numpy_helper

from ..onnx_models.graphs import inner_graphs
from ..source import Arrays

_LONGEST_SETTING = 8
"""A longer list is taken for weights. A shorter one may be a shape, pads or strides."""
_INDEX_TYPES = (TensorProto.INT32, TensorProto.INT64, TensorProto.BOOL)


def scrambled(model: Any, inputs: Arrays, weights_too: bool) -> Tuple[Any, Arrays]:
    """Return a copy with other values of the same types, shapes and rough size."""
    random = np.random.RandomState(0)
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    for tensor in copy.graph.initializer if weights_too else ():
        if _is_weight(tensor):
            values = _like(numpy_helper.to_array(tensor), random)
            tensor.CopyFrom(numpy_helper.from_array(values, tensor.name))
    return copy, {name: _like(values, random) for name, values in inputs.items()}


def has_weights(model: Any) -> bool:
    return any(map(_is_weight, model.graph.initializer)) or has_weights_in_nodes(model)


def has_weights_in_nodes(model: Any) -> bool:
    """Return whether it may have weights that `scrambled` leaves, as a tree's thresholds."""
    if model.functions:
        return True
    for node in model.graph.node:
        if inner_graphs(node):
            return True
        for attribute in node.attribute:
            is_long = len(attribute.ints) > _LONGEST_SETTING
            has_list = is_long or len(attribute.floats) > 1 or len(attribute.strings) > 1
            if has_list or attribute.HasField("sparse_tensor") or _is_weight(attribute.t):
                return True
    return False


def _is_weight(tensor: Any) -> bool:
    longest_other = _LONGEST_SETTING if tensor.data_type in _INDEX_TYPES else 1
    return bool(np.prod(tensor.dims) > longest_other)


def _like(values: Any, random: Any) -> Any:
    if values.dtype.kind in "UO":
        return np.full(values.shape, "text").astype(values.dtype.kind)
    if values.dtype.kind == "b":
        return np.array(random.randint(2, size=values.shape), bool)
    numbers = values.astype(float)
    numbers = numbers[np.isfinite(numbers)]
    low, high = (numbers.min(), numbers.max()) if numbers.size else (0, 1)
    if values.dtype.kind in "iu":
        return np.array(np.round(random.uniform(low, high, values.shape)), values.dtype)
    if low == high:
        high = low + 1
    return np.array(low + (high - low) * _sloping(values.shape, random), values.dtype)


def _sloping(shape: Any, random: Any) -> Any:
    """Return numbers from 0 to 1 that tend to rise, so that there are low and high regions."""
    slope = np.linspace(0, 1, int(np.prod(shape))).reshape(shape)
    return (slope + random.uniform(0, 1, shape)) / 2
