"""The spellings that model converter projects already use."""

from typing import Any, Union

from ..shared.conditions import prefix_condition
from ._current import cell
from ._guards import Versions, guard, skip_versions, version_list

_TENSORFLOW = ("tensorflow", "tensorflow-cpu", "tensorflow-gpu", "tensorflow-macos", "tf-nightly")
_ONNXRUNTIME = ("onnxruntime", "onnxruntime-gpu")


def skip_tf_versions(versions: Versions, reason: str = "") -> Any:
    return skip_versions(_installed_name(*_TENSORFLOW), versions, reason)


def skip_opset(opsets: Versions, reason: str = "") -> Any:
    return skip_versions("opset", opsets, reason)


def skip_tfjs(reason: str = "") -> Any:
    """Skip the cases whose `route` parameter is "tfjs"."""
    return _skip_route("tfjs", reason)


def skip_tflite(reason: str = "") -> Any:
    """Skip the cases whose `route` parameter is "tflite"."""
    return _skip_route("tflite", reason)


def check_tf_min_version(version: str, reason: str = "") -> Any:
    return _at_least(_installed_name(*_TENSORFLOW), version, reason)


def check_tf_max_version(version: str, reason: str = "") -> Any:
    """Skip on any later TensorFlow. A maximum of "2.1" admits every 2.1.x."""
    return _at_most(_installed_name(*_TENSORFLOW), version, reason)


def check_opset_min_version(opset: Union[int, str], reason: str = "") -> Any:
    return _at_least("opset", opset, reason)


def check_opset_max_version(opset: Union[int, str], reason: str = "") -> Any:
    return _at_most("opset", opset, reason)


def check_onnxruntime_min_version(version: str, reason: str = "") -> Any:
    return _at_least(_installed_name(*_ONNXRUNTIME), version, reason)


def _installed_name(*names: str) -> str:
    return next((name for name in names if cell.version(name)), names[0])


def _skip_route(route: str, reason: Any) -> Any:
    # Written with no parentheses, the decorator gets the test in place of a reason.
    if callable(reason):
        return guard([], "", route=route)(reason)
    return guard([], reason, route=route)


def _at_least(name: str, version: Union[int, str], reason: str) -> Any:
    (text,) = version_list(version)
    return guard([["{}<{}".format(name, text)]], reason)


def _at_most(name: str, version: Union[int, str], reason: str) -> Any:
    (text,) = version_list(version)
    outside = prefix_condition(name, text).replace("==", "!=")
    return guard([["{}>{}".format(name, text), outside]], reason)
