"""The same ONNX model at a lower IR version or opset."""

from typing import Any, Iterator, NamedTuple, Optional

import onnx
from onnx import helper, version_converter

_LOWEST_OPSET = 7
_LOWEST_IR = 4
"""Before it, weights must be declared as inputs too."""


class Versions(NamedTuple):
    ir: int
    opset: int


def versions_of(model: Any) -> Versions:
    opsets = (entry.version for entry in model.opset_import if entry.domain in ("", "ai.onnx"))
    return Versions(model.ir_version, next(opsets, 0))


def lower_versions(model: Any) -> Iterator[Versions]:
    """Yield the model's opset and then each lower one, with the lowest IR version that it needs."""
    own = versions_of(model)
    for opset in range(own.opset, _LOWEST_OPSET - 1, -1):
        needed = helper.find_min_ir_version_for([helper.make_opsetid("", opset)], True)
        lower = Versions(min(own.ir, max(needed, _LOWEST_IR)), opset)
        if lower != own:
            yield lower


def converted(model: Any, versions: Versions) -> Optional[Any]:
    """Return a copy with those versions, or None if ONNX's converter cannot make one."""
    copy = onnx.ModelProto()
    copy.CopyFrom(model)
    if versions.opset != versions_of(model).opset:
        try:
            copy = version_converter.convert_version(model, versions.opset)
        except Exception:
            return None
    copy.ir_version = versions.ir
    return copy
