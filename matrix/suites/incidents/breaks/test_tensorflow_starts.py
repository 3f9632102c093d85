"""TensorFlow and its Keras can be imported and run one layer."""

import numpy as np

from compatmatrix.testing import stage


def test_dense():
    batch = np.linspace(-1, 1, 8, dtype="float32").reshape(2, 4)
    with stage("load"):
        from tensorflow.keras.layers import Dense
    with stage("run"):
        layer = Dense(3)
        actual = layer(batch).numpy()
    with stage("compare"):
        kernel, bias = layer.get_weights()
        np.testing.assert_allclose(actual, batch @ kernel + bias, atol=1e-5)
