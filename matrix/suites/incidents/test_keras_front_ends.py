"""One model through standalone Keras and through tf.keras, which break independently.

Keras 2.3 looks up a private TensorFlow class that TensorFlow 2.3 no longer has.
https://github.com/tensorflow/tensorflow/issues/38589
"""

import importlib

import numpy as np
import pytest

from compatmatrix.testing import stage


@pytest.mark.parametrize("front_end", ["keras", "tensorflow.keras"], ids=["standalone", "tf.keras"])
def test_dense(front_end):
    keras = importlib.import_module(front_end)
    batch = np.linspace(-1, 1, 8, dtype="float32").reshape(2, 4)

    with stage("build"):
        inputs = keras.layers.Input(shape=(4,))
        model = keras.models.Model(inputs, keras.layers.Dense(3, activation="tanh")(inputs))
    with stage("run"):
        actual = model.predict(batch)
    with stage("compare"):
        kernel, bias = model.get_weights()
        np.testing.assert_allclose(actual, np.tanh(batch @ kernel + bias), atol=1e-5)
