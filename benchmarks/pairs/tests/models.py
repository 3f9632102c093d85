"""The work that every runner does: exporting two Keras models, and serving them."""

import numpy as np

NAMES = ["dense", "conv"]


def export(name, folder):
    import tensorflow as tf
    import tf2onnx

    tf.keras.utils.set_random_seed(0)
    if name == "dense":
        shape = (2, 8)
        layer = tf.keras.layers.Dense(4, activation="relu")
    else:
        shape = (1, 8, 8, 3)
        layer = tf.keras.layers.Conv2D(4, 3, activation="relu")
    inputs = tf.keras.Input(shape[1:])
    model = tf.keras.Model(inputs, layer(inputs))
    values = np.random.default_rng(0).normal(size=shape).astype("float32")
    signature = [tf.TensorSpec(shape, name="x")]
    tf2onnx.convert.from_keras(model, signature, opset=17, output_path=str(folder / "model.onnx"))
    np.save(folder / "input.npy", values)
    np.save(folder / "expected.npy", model(values).numpy())


def serve(folder):
    import onnxruntime

    session = onnxruntime.InferenceSession(str(folder / "model.onnx"))
    (actual,) = session.run(None, {"x": np.load(folder / "input.npy")})
    np.testing.assert_allclose(actual, np.load(folder / "expected.npy"), atol=1e-5)
