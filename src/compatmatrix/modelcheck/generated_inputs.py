"""Seeded inputs that fit a model's signature.

A signature does not say which values are valid. So there are several candidates, of which the
first that the reference takes is used.
"""

import re
from typing import Any, Dict, Iterator, List, Mapping, Sequence, Tuple

import numpy as np

from .errors import BadInputError
from .source import Arrays, Tensor

Shape = Tuple[int, ...]

# For dynamic axes other than the batch: a short text, an image, a quarter second of sound.
_LENGTHS = (16, 224, 4096)
_STYLES = ("signed", "positive", "binary")
_MOST_VALUES = 2**24
_WORDS = ["model", "the", "runs", "here", "and", "there"]
_SIZES_BY_NAME = {"batch": 1, "channel": 3, "height": 224, "width": 224}
_LENGTH = re.compile(r"len(gth)?s?($|[^a-z])")
_FACTOR = re.compile(r"scale|speed|temperature")


def candidates(signature: Sequence[Tensor], given: Mapping[str, Sequence[int]]) -> Iterator[Arrays]:
    """Yield sets of inputs, the most telling first. `given` has the shapes that the user chose."""
    tried: List[Dict[str, Shape]] = []
    for length in _LENGTHS:
        shapes = _shapes(signature, given, length)
        is_huge = any(np.prod(shape, dtype=float) > _MOST_VALUES for shape in shapes.values())
        if shapes in tried or (tried and is_huge):
            continue
        tried.append(shapes)
        for style in _STYLES:
            random = np.random.RandomState(0)  # Its stream is the same in every numpy.
            yield {tensor.name: _values(tensor, shapes, style, random) for tensor in signature}


def _shapes(
    signature: Sequence[Tensor], given: Mapping[str, Sequence[int]], length: int
) -> Dict[str, Shape]:
    """Give each dynamic axis a size. Axes of the same name get the same one."""
    shapes = {name: tuple(shape) for name, shape in given.items()}
    by_name: Dict[Any, int] = {}
    for tensor in signature:
        if tensor.name in given:
            by_name.update(zip(tensor.shape or (), given[tensor.name]))
    # The input with the most axes shows best which one is the batch.
    most_axes_first = sorted(signature, key=lambda tensor: -len(tensor.shape or ()))
    has_batch = bool(signature) and len(most_axes_first[0].shape or ()) > 1
    batch = next((shape[0] for shape in shapes.values() if len(shape) > 1), 1)
    for tensor in most_axes_first:
        if tensor.name in shapes:
            continue
        if tensor.shape is None:
            raise BadInputError(
                "the model does not say how many axes its input {!r} has; "
                "give --shape or --inputs".format(tensor.name)
            )
        sizes: List[int] = []
        for axis, dimension in enumerate(tensor.shape):
            size = batch if axis == 0 and has_batch else length
            if isinstance(dimension, int):
                size = dimension
            elif dimension:
                size = by_name.setdefault(dimension, _size_named(dimension, size))
            sizes.append(size)
        shapes[tensor.name] = tuple(sizes)
    return shapes


def _size_named(dimension: str, default: int) -> int:
    hinted = (size for word, size in _SIZES_BY_NAME.items() if word in dimension.lower())
    return next(hinted, default)


def _values(tensor: Tensor, shapes: Mapping[str, Shape], style: str, random: Any) -> Any:
    shape = shapes[tensor.name]
    name = tensor.name.lower()
    dtype = np.dtype(tensor.dtype)
    if dtype.kind == "U":
        return np.array(random.choice(_WORDS, shape), dtype=str)
    if "mask" in name or (len(shape) < 2 and _FACTOR.search(name)):
        return np.ones(shape, dtype)
    if dtype.kind == "b":
        return np.array(random.randint(2, size=shape), dtype)
    if dtype.kind in "iu":
        lengths = [other[1] for other in shapes.values() if len(other) > 1]
        if lengths and len(shape) < 2 and _LENGTH.search(name):
            return np.full(shape, min(lengths), dtype)
        low, high = _integer_range(tensor, dtype, style)
        return np.array(random.randint(low, high, size=shape), dtype)
    if style == "signed":
        # The slope gives whole regions of one sign, without which a pooling hides its faults.
        slope = np.linspace(-1.5, 1.5, int(np.prod(shape))).reshape(shape)
        return np.array(slope + 0.5 * random.standard_normal(shape), dtype)
    return np.array(random.uniform(0.1, 0.9, shape), dtype)


def _integer_range(tensor: Tensor, dtype: Any, style: str) -> Tuple[int, int]:
    if style == "binary":
        return 0, 2
    limits = np.iinfo(dtype)
    if tensor.table_size:
        return 0, min(tensor.table_size, limits.max)
    if dtype.itemsize == 1 and style == "signed":  # Pixels, or quantised values.
        return limits.min, limits.max + 1
    return 1, 10  # They may be divisors.
