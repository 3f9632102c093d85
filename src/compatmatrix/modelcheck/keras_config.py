"""What a Keras model's description asks to have imported or run.

Keras's safe mode is not enough here: a check loads the file in old releases too, which have none,
ignore it for .h5 files, or import any module that the file names.
"""

import builtins
from typing import Any, Dict, Iterator

from .errors import BadInputError

_OWN_MODULES = ("keras", "tf_keras", "keras_core")


def refuse_code(config: Dict[str, Any], trusted: bool) -> None:
    """Raise BadInputError if the model needs custom objects, or holds code and is not trusted."""
    # The loss and the metrics are left out, since the model is not compiled.
    objects = list(_objects({k: v for k, v in config.items() if k != "compile_config"}))
    custom = sorted({_name(found) for found in objects if _is_custom(found)})
    if custom:
        raise BadInputError(
            "the model needs custom objects that are not in the file: {}; export it to ONNX or "
            "TFLite where their code is, and check that".format(", ".join(custom))
        )
    lambdas = [found for found in objects if found["class_name"] in ("Lambda", "__lambda__")]
    if lambdas and not trusted:
        raise BadInputError(
            "its layer {!r} holds Python code, which loading would run; "
            "give --trust-model if you know where the file is from".format(_layer(lambdas[0]))
        )


def _objects(value: Any) -> Iterator[Dict[str, Any]]:
    if isinstance(value, dict):
        if isinstance(value.get("class_name"), str):
            yield value
        value = list(value.values())
    if isinstance(value, list):
        for item in value:
            yield from _objects(item)


def _is_custom(found: Dict[str, Any]) -> bool:
    module = found.get("module")
    if module is None:
        return bool(found.get("registered_name"))
    if module == "builtins":  # Keras writes this for a function that it knows by name alone.
        return hasattr(builtins, _name(found))
    return str(module).partition(".")[0] not in _OWN_MODULES


def _name(found: Dict[str, Any]) -> str:
    return str(found.get("config") if found["class_name"] == "function" else found["class_name"])


def _layer(found: Dict[str, Any]) -> str:
    config = found.get("config")
    return str(config.get("name", "lambda")) if isinstance(config, dict) else "lambda"
