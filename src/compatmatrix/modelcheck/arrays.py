"""Arrays in files, and what runtimes return as arrays."""

import zipfile
from pathlib import Path
from typing import Any

import numpy as np

from .source import Arrays


def save_arrays(path: Path, arrays: Arrays) -> None:
    """Write an .npz whose bytes depend on the arrays alone. np.savez refuses the name "file"."""
    with zipfile.ZipFile(str(path), "w") as archive:
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(name + ".npy"), "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def load_arrays(path: Path) -> Arrays:
    with np.load(str(path)) as archive:
        return {name: archive[name] for name in archive.files}


def as_array(value: Any) -> Any:
    """Return an output as one plain array, though it may be a sequence, a map or objects."""
    if isinstance(value, dict):
        value = [value[key] for key in sorted(value)]
    elif isinstance(value, (list, tuple)) and value:
        value = np.concatenate([as_array(item).ravel() for item in value])
    array = np.asarray(value)
    if array.dtype.kind in "OS":
        texts = [x.decode(errors="replace") if isinstance(x, bytes) else x for x in array.flat]
        return np.array(texts, dtype=str).reshape(array.shape)
    return array


def type_name(array: Any) -> str:
    return "str" if array.dtype.kind == "U" else str(array.dtype.name)


def are_identical(first: Any, second: Any) -> bool:
    first = as_array(first)
    second = as_array(second)
    return bool(first.shape == second.shape and first.tobytes() == second.tobytes())
