"""Opening an .onnx file, and refusing one that cannot be checked."""

import os
from pathlib import Path
from typing import Any, Dict, List

import onnx
from google.protobuf.message import DecodeError

from ..errors import BadInputError
from .graphs import all_nodes, all_tensors


def read_model(path: Path) -> Any:
    """Return the model without its external data."""
    try:
        model = onnx.load(str(path), format="protobuf", load_external_data=False)
    except DecodeError:
        model = onnx.ModelProto()
    # The opsets are stored last, so a file that was cut between two fields has none.
    if not (model.graph.output and model.opset_import):
        raise BadInputError("not a whole ONNX model; it may be truncated")
    return model


def external_files(model: Any, folder: Path) -> List[str]:
    """Return the files that hold the model's weights, relative to its folder."""
    needed: Dict[str, int] = {}
    for tensor in all_tensors(model):
        if tensor.data_location == onnx.TensorProto.EXTERNAL:
            entries = {entry.key: entry.value for entry in tensor.external_data}
            end = int(entries.get("offset", 0)) + int(entries.get("length", 0))
            location = entries.get("location", "")
            needed[location] = max(end, needed.get(location, 0))
    for location, size in needed.items():
        _check_external_file(location, size, folder)
    return sorted(needed)


def _check_external_file(location: str, size: int, folder: Path) -> None:
    file = folder / location
    is_inside = folder.resolve() in Path(os.path.realpath(str(file))).parents
    if os.path.isabs(location) or not is_inside:
        raise BadInputError(
            "its external data {!r} is outside the model's folder, or is a link that leads "
            "there; put the file itself beside the model".format(location)
        )
    if not file.is_file():
        raise BadInputError(
            "its external data {!r} is missing; put that file beside the model".format(location)
        )
    if file.stat().st_size < size:
        raise BadInputError(
            "its external data {!r} has {:,} bytes and needs {:,}; it is truncated, or is a "
            "Git LFS pointer".format(location, file.stat().st_size, size)
        )


def unknown_operators(model: Any) -> List[str]:
    """Return the operators that neither ONNX, onnxruntime nor the model itself defines."""
    used = {(_domain(node.domain), node.op_type) for node in all_nodes(model)}
    used -= {(_domain(function.domain), function.name) for function in model.functions}
    used = {(domain, name) for domain, name in used if not onnx.defs.has(name, domain)}
    if used:
        from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

        used -= {(schema.domain, schema.name) for schema in get_all_operator_schema()}
    return sorted(operator_name(domain, name) for domain, name in used)


def operator_name(domain: str, name: str) -> str:
    return "{}.{}".format(domain, name) if _domain(domain) else name


def _domain(domain: str) -> str:
    return "" if domain == "ai.onnx" else domain
