"""Keras, on the newest TensorFlow that accepts the release."""

import os
from typing import Any, Callable, Dict, List, Tuple

from ..settings import read_settings

DIST = "keras"
OLDEST = "2.13"
PYTHON = "3.11"
"""Keras installs anywhere, and this is the one Python that all these TensorFlows have."""
READS: Tuple[str, ...] = ("keras", "h5", "saved_model")
PRELOAD: Tuple[str, ...] = ()
WITHOUT_OPTIMISATIONS = ""
BOILERPLATE = r"(?s)^.*Exception encountered: | Full object config: .*"


def requirements(release: Tuple[int, ...], model_format: str) -> List[str]:
    if release < (3,):
        return ["tensorflow==2.{}.*".format(release[1])]
    return ["tensorflow>=2.16"]


def load(path: str, inputs: Dict[str, Any], optimise: bool) -> Callable[[], List[Any]]:
    import tensorflow as tf

    from ..tensorflow_models import keras_function, load_keras, saved_model_function

    tf.config.threading.set_intra_op_parallelism_threads(1)
    tf.config.threading.set_inter_op_parallelism_threads(1)
    if os.path.isdir(path):
        function = saved_model_function(tf.saved_model.load(path), list(inputs))
    else:
        function = keras_function(load_keras(path, read_settings().trust_model))
    values = [tf.constant(array) for array in inputs.values()]
    return lambda: [output.numpy() for output in function(*values)]
