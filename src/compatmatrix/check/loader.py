"""The packages that load and convert a Keras model or a SavedModel."""

from collections.abc import Sequence
from typing import Any

from packaging.requirements import InvalidRequirement, Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from compatmatrix.errors import UsageError
from compatmatrix.shared.conditions import normalise

_FIRST_WITH_OWN_KERAS = Version("2.5")
"""From here to 2.15, each Keras belongs to the TensorFlow of the same minor release."""
_FIRST_WITH_KERAS_3 = Version("2.16")
_LAST_WITH_KERAS_2 = "==2.15.*"
_TENSORFLOWS = [Version(f"2.{minor}.{patch}") for minor in range(100) for patch in range(10)]


def parse_loaders(given: Sequence[str]) -> dict[str, Requirement]:
    """Return the requirements of `--from`, by name."""
    found = {}
    for text in given:
        try:
            requirement = Requirement(text)
        except InvalidRequirement:
            raise UsageError(f"--from {text!r}: write it as 'tensorflow==2.15.1'") from None
        found[normalise(requirement.name).removesuffix("-cpu")] = requirement
    return found


def loader_cell(given: dict[str, Requirement], saved_by: str, to_onnx: bool) -> dict[str, Any]:
    """Return the keys of the producer's cell. What the user asks for replaces `saved_by`."""
    wanted = dict(given)
    if not wanted.keys() & {"keras", "tensorflow"}:
        wanted |= parse_loaders([_usable(Requirement(saved_by))])
    tensorflow = _tensorflow_for(wanted)
    wanted.pop("tensorflow", None)
    cell: dict[str, Any] = {"python": "3.11"}
    converters = ["tf2onnx>=1.16", "onnx!=1.19.0"]  # That onnx needs more than it declares.
    if tensorflow is None:
        wanted["tensorflow"] = Requirement(f"tensorflow>={_FIRST_WITH_KERAS_3}")
    else:
        cell = {"python": "auto", "tensorflow": str(tensorflow) or "latest"}
        newest = max(tensorflow.filter(_TENSORFLOWS), default=Version("1"))
        is_old = newest < _FIRST_WITH_KERAS_3
        if not is_old and newest.release[:2] <= (2, 21):
            # A later Python gets numpy 2.6, which TensorFlow 2.21 accepts and cannot import with.
            cell["python"] = "3.11"
        if is_old and not wanted.keys() & {"tf2onnx", "onnx"}:
            # It accepts later releases of numpy and protobuf, and does not work with them.
            cell["as-of"] = "release"
            converters = ["tf2onnx"]
            wanted.pop("keras", None)
    deps = [str(requirement) for requirement in wanted.values()]
    if to_onnx:
        deps += [text for text in converters if Requirement(text).name not in wanted]
    return cell | {"deps": deps}


def _usable(saved_by: Requirement) -> str:
    """Replace a release from before 2.5, whose files the last of Keras 2 still reads."""
    (pin,) = saved_by.specifier
    version = Version(pin.version)
    if version < _FIRST_WITH_OWN_KERAS:
        return f"tensorflow{_LAST_WITH_KERAS_2}"
    return f"{saved_by.name}=={version.base_version}"


def _tensorflow_for(wanted: dict[str, Requirement]) -> SpecifierSet | None:
    """Return None where any TensorFlow with Keras 3 will do, and the resolver is to choose."""
    if "tensorflow" in wanted:
        return wanted["tensorflow"].specifier
    keras = wanted["keras"].specifier
    old = [v for v in keras.filter(_TENSORFLOWS) if v < _FIRST_WITH_KERAS_3]
    allows_keras_3 = any(keras.contains(f"3.{v.minor}.{v.micro}") for v in _TENSORFLOWS)
    if allows_keras_3 or not old:
        return None
    return SpecifierSet(f"==2.{old[-1].minor}.*")
