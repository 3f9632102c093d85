"""Ray's TensorflowPredictor, called directly: it needs no cluster.

Before 2.1 it makes a new model from a function and sets the weights at once. A Sequential model
that does not declare its input has no weights yet. From 2.1 it takes the built model itself.
https://github.com/ray-project/ray/issues/25125
"""

import numpy as np
import pytest
import tensorflow as tf

from compatmatrix.testing import cell, stage

if cell.matches("ray>=2"):
    from ray.train.tensorflow import TensorflowPredictor
else:
    from ray.ml.predictors.integrations.tensorflow import TensorflowPredictor

BATCH = np.array([[1.0], [2.0], [3.0]], dtype="float32")
WEIGHTS = [np.array([[3.0]]), np.array([0.5])]


def lambda_first():
    return tf.keras.Sequential([tf.keras.layers.Lambda(tf.negative), tf.keras.layers.Dense(1)])


def input_first():
    return tf.keras.Sequential([tf.keras.layers.InputLayer((1,)), *lambda_first().layers])


@pytest.mark.parametrize("define_model", [lambda_first, input_first])
def test_predict(define_model):
    with stage("build"):
        model = define_model()
        model.build(BATCH.shape)
        model.set_weights(WEIGHTS)
    with stage("load"):
        if cell.matches("ray>=2.1"):
            predictor = TensorflowPredictor(model=model)
        else:
            predictor = TensorflowPredictor(
                model_definition=define_model, model_weights=model.get_weights()
            )
    with stage("run"):
        actual = predictor.predict(BATCH)
    with stage("compare"):
        # The container and its shape differ in each of these releases; the numbers do not.
        if isinstance(actual, dict):
            actual = actual["predictions"]
        np.testing.assert_allclose(np.ravel(np.asarray(actual).tolist()), [-2.5, -5.5, -8.5])
