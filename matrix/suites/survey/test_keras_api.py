"""The survey's rules choose the Keras. A cell that got another would be a false row of the map."""

import os
from importlib.metadata import version

import tensorflow as tf
from samples import keras


def test_tf_keras_is_the_one_on_the_label():
    if keras.Model.__module__.startswith("tf_keras."):
        assert os.environ["KERAS_API"] == "tf-keras"
        assert version("tf-keras").split(".")[:2] == tf.__version__.split(".")[:2]
    else:
        assert f"keras{version('keras')}".startswith(os.environ["KERAS_API"] + ".")
