"""onnxruntime 1.11 declares numpy>=1.21, which TensorFlow 2.5 forbids, yet it runs on 1.19.

The model is an LSTM because that is what breaks if the clash is settled the other way.
https://github.com/microsoft/onnxruntime/issues/10939
"""

import numpy as np
import onnxruntime
import tensorflow as tf
import tf2onnx

from compatmatrix.testing import stage


def test_lstm_in_onnxruntime():
    batch = np.linspace(-1, 1, 24, dtype="float32").reshape(2, 3, 4)

    with stage("build"):
        inputs = tf.keras.Input(batch.shape[1:], name="x")
        model = tf.keras.Model(inputs, tf.keras.layers.LSTM(5)(inputs))
    with stage("convert"):
        signature = [tf.TensorSpec(batch.shape, name="x")]
        converted, _ = tf2onnx.convert.from_keras(model, input_signature=signature, opset=13)
    with stage("load"):
        session = onnxruntime.InferenceSession(converted.SerializeToString())
    with stage("run"):
        (actual,) = session.run(None, {"x": batch})
    with stage("compare"):
        np.testing.assert_allclose(actual, model(batch).numpy(), atol=1e-5)
