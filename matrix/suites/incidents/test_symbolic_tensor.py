"""TensorFlow before 2.6 cannot build an LSTM under numpy 1.20 or later.

The layer's initial state has a symbolic batch size, which TensorFlow passes to numpy.prod.
https://github.com/tensorflow/tensorflow/issues/47957
"""

import numpy as np
import tensorflow as tf

from compatmatrix.testing import stage

BATCH = np.linspace(-1, 1, 24, dtype="float32").reshape(2, 3, 4)
UNITS = 5


def build_and_run(layer):
    with stage("build"):
        inputs = tf.keras.Input(BATCH.shape[1:])
        model = tf.keras.Model(inputs, layer(inputs))
    with stage("run"):
        return model(BATCH).numpy()


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def reference_lstm(kernel, recurrent_kernel, bias):
    hidden = memory = np.zeros((len(BATCH), UNITS))
    for step in BATCH.swapaxes(0, 1):
        gates = step @ kernel + hidden @ recurrent_kernel + bias
        write, keep, candidate, read = np.split(gates, 4, axis=1)
        memory = sigmoid(keep) * memory + sigmoid(write) * np.tanh(candidate)
        hidden = sigmoid(read) * np.tanh(memory)
    return hidden


def test_lstm():
    layer = tf.keras.layers.LSTM(UNITS)
    actual = build_and_run(layer)
    with stage("compare"):
        np.testing.assert_allclose(actual, reference_lstm(*layer.get_weights()), atol=1e-5)


def test_dense():
    """The control: a layer without state works under either numpy."""
    layer = tf.keras.layers.Dense(UNITS)
    actual = build_and_run(layer)
    with stage("compare"):
        kernel, bias = layer.get_weights()
        np.testing.assert_allclose(actual, BATCH @ kernel + bias, atol=1e-5)
