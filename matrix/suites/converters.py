"""From a sample to a model file.

Converting is the slow step, so each result is kept for the tests that follow. Every test still
gets its own copy in its own folder, which compatmatrix keeps when the test fails.
"""

import os
from functools import cache

import tensorflow as tf

from compatmatrix.testing import stage

OPSET = int(os.environ.get("ONNX_OPSET", "17"))


def to_onnx(sample, folder, *, traced=False, opset=OPSET):
    """Convert with tf2onnx: the Keras model itself or, if `traced`, a tf.function that calls it."""
    path = folder / "model.onnx"
    with stage("convert"):
        path.write_bytes(_onnx_bytes(sample, traced, opset))
    return path


def to_tflite(sample, folder):
    """Convert with TensorFlow's own converter, to built-in TFLite operators."""
    path = folder / "model.tflite"
    with stage("convert"):
        path.write_bytes(_tflite_bytes(sample))
    return path


@cache
def _onnx_bytes(sample, traced, opset):
    # Imported late, so that a broken tf2onnx or onnx leaves the TFLite tests standing.
    from tf2onnx import convert

    if traced:
        function = tf.function(lambda x: sample.model(x, training=False))
        model, _ = convert.from_function(function, sample.signature, opset=opset)
    else:
        model, _ = convert.from_keras(sample.model, sample.signature, opset=opset)
    return model.SerializeToString()


@cache
def _tflite_bytes(sample):
    return tf.lite.TFLiteConverter.from_keras_model(sample.model).convert()
