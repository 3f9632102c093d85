"""The user's `--inputs`, `--expected` and `--shape`, held against the model's signature."""

import pickle
import zipfile
from pathlib import Path
from typing import Any, Dict, Mapping, Sequence

import numpy as np

from .arrays import as_array, type_name
from .errors import BadInputError
from .source import Arrays, Tensor

_UNREADABLE = (OSError, ValueError, EOFError, zipfile.BadZipFile, pickle.UnpicklingError)
_UNNAMED = "arr_0"
"""What np.savez calls the first array that it is given without a name."""


def read_given(path: str, signature: Sequence[Tensor], trusted: bool) -> Arrays:
    """Return a file's arrays, in the order and with the types of the signature."""
    file = Path(path).name
    arrays = _read(path, trusted)
    names = [tensor.name for tensor in signature]
    if list(arrays) == [_UNNAMED] and len(names) == 1:
        arrays = {names[0]: arrays[_UNNAMED]}
    if set(arrays) != set(names):
        raise BadInputError(
            "{} has the arrays {}, and the model has {}; "
            "save them by name, as in np.savez(path, **arrays)".format(file, list(arrays), names)
        )
    check_shapes({name: array.shape for name, array in arrays.items()}, signature, file)
    return {tensor.name: _converted(arrays[tensor.name], tensor, file) for tensor in signature}


def check_shapes(
    shapes: Mapping[str, Sequence[int]], signature: Sequence[Tensor], origin: str
) -> None:
    declared = {tensor.name: tensor.shape for tensor in signature}
    for name, shape in shapes.items():
        if name not in declared:
            raise BadInputError(
                "{}: the model has no input {!r}; it has {}".format(origin, name, list(declared))
            )
        wanted = declared[name]
        if wanted is not None and not _fits(shape, wanted):
            raise BadInputError(
                "{}: {!r} has the shape {}, and the model declares {}".format(
                    origin, name, list(shape), list(wanted)
                )
            )


def _fits(shape: Sequence[int], wanted: Sequence[object]) -> bool:
    if len(shape) != len(wanted):
        return False
    return all(size == fixed for size, fixed in zip(shape, wanted) if isinstance(fixed, int))


def _read(path: str, trusted: bool) -> Dict[str, Any]:
    try:
        content = np.load(path, allow_pickle=trusted)
        if isinstance(content, np.ndarray):
            return {_UNNAMED: as_array(content)}
        return {name: as_array(content[name]) for name in content.files}
    except _UNREADABLE as error:
        reason = "it is not a whole .npz file ({})".format(error)
        if "allow_pickle" in str(error):
            reason = (
                "it is no .npz file, or holds pickled objects, which can run code; "
                "save text with dtype=str, or give --trust-model"
            )
        raise BadInputError("{}: {}".format(Path(path).name, reason)) from None


def _converted(array: Any, tensor: Tensor, file: str) -> Any:
    """Convert an array to its declared type, unless more is lost than a float's last digits."""
    if tensor.dtype is None or type_name(array) == tensor.dtype:
        return array
    if array.dtype.kind in "biuf" and tensor.dtype != "str":
        converted = array.astype(tensor.dtype)
        if converted.dtype.kind == "f" or np.array_equal(converted, array):
            return converted
    raise BadInputError(
        "{}: {!r} holds {} values that do not fit the model's {}".format(
            file, tensor.name, type_name(array), tensor.dtype
        )
    )
