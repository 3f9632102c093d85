"""Keras models and SavedModels as functions from a list of tensors to a list of tensors."""

from typing import Any, Callable, List

import tensorflow as tf

from compatmatrix.testing import cell

from .errors import BadInputError

Function = Callable[..., List[Any]]


def load_keras(path: str, trusted: bool) -> Any:
    has_safe_mode = cell.matches("keras>=2.13")
    options = {"safe_mode": not trusted} if has_safe_mode else {}
    return tf.keras.models.load_model(path, compile=False, **options)


def keras_function(model: Any) -> Function:
    def call(*values: Any) -> List[Any]:
        if isinstance(model, tf.keras.Sequential):
            (arguments,) = values
        else:
            arguments = tf.nest.pack_sequence_as(model.input, values)
        return list(tf.nest.flatten(model(arguments, training=False)))

    return call


def serving_signature(loaded: Any) -> Any:
    signatures = dict(loaded.signatures)
    if "serving_default" in signatures:
        return signatures["serving_default"]
    if len(signatures) != 1:
        raise BadInputError(
            "the SavedModel has no signature called serving_default; it has {}".format(
                list(signatures)
            )
        )
    return signatures.popitem()[1]


def saved_model_function(loaded: Any, input_names: List[str]) -> Function:
    """The outputs come in the order of their names."""

    def call(*values: Any) -> List[Any]:
        # A signature does not keep the variables of `loaded` alive, so it is looked up here.
        outputs = serving_signature(loaded)(**dict(zip(input_names, values)))
        return [outputs[name] for name in sorted(outputs)]

    return call
