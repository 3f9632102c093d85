"""Which format a model is in, and the faults that show without opening it."""

import os
from pathlib import Path

from compatmatrix.errors import UsageError
from compatmatrix.modelcheck.formats import FORMATS

_LFS_POINTER = b"version https://git-lfs"
_SAVED_MODEL = "saved_model.pb"


def find_model(given: Path) -> tuple[Path, str]:
    """Return the model's absolute path and its format."""
    # A link keeps its own name and folder: download caches link "model.onnx" to a bare digest.
    path = Path(os.path.abspath(given.parent if given.name == _SAVED_MODEL else given))
    if path.is_dir():
        if not (path / _SAVED_MODEL).is_file():
            raise UsageError(f"{given}: a folder with no {_SAVED_MODEL}; name the model's file")
        for file in (path / _SAVED_MODEL, *path.glob("variables/*")):
            check_content(file)
        return path, next(name for name, module in FORMATS.items() if not module.SUFFIXES)
    check_content(given)
    for name, module in FORMATS.items():
        if path.suffix.lower() in module.SUFFIXES:
            return path, name
    suffixes = ", ".join(suffix for module in FORMATS.values() for suffix in module.SUFFIXES)
    raise UsageError(f"{given}: not a model that can be checked: {suffixes} or a SavedModel folder")


def check_content(path: Path) -> None:
    """Refuse a file that is missing or empty, or that Git LFS has not fetched."""
    if not path.is_file():
        raise UsageError(f"{path}: no such file")
    try:
        with path.open("rb") as file:
            start = file.read(len(_LFS_POINTER))
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    if not start:
        raise UsageError(f"{path}: the file is empty")
    if start == _LFS_POINTER:
        raise UsageError(f"{path}: a Git LFS pointer, not the file itself; run `git lfs pull`")
