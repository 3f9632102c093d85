"""From a node of a converted model back to the Keras layer that it came from."""

from typing import Mapping, Optional


def layer_of(node: str, layers: Mapping[str, str]) -> Optional[str]:
    """Return the innermost layer in a name such as "model/dense/MatMul".

    `layers` has each layer's name by the name of its scope.
    """
    scopes = node.split("/")[:-1]
    return next((layers[scope] for scope in reversed(scopes) if scope in layers), None)
