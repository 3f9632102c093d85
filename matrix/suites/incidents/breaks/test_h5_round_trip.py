"""A Keras model saved as HDF5 loads again and gives the same numbers."""

import numpy as np
import tensorflow as tf

from compatmatrix.testing import stage


def test_save_and_load(tmp_path):
    batch = np.linspace(-1, 1, 8, dtype="float32").reshape(2, 4)
    path = str(tmp_path / "model.h5")
    with stage("build"):
        model = tf.keras.Sequential([tf.keras.layers.Dense(3, input_shape=(4,))])
        model.save(path)
    with stage("load"):
        loaded = tf.keras.models.load_model(path)
    with stage("run"):
        actual = loaded(batch).numpy()
    with stage("compare"):
        np.testing.assert_array_equal(actual, model(batch).numpy())
