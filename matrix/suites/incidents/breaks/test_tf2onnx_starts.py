"""tf2onnx can be imported and converts one operator."""

import numpy as np

from compatmatrix.testing import stage


def test_negate():
    values = np.arange(4, dtype="float32")
    with stage("load"):
        import tensorflow as tf
        import tf2onnx
        from onnx.reference import ReferenceEvaluator
    with stage("convert"):
        negate = tf.function(lambda x: -x, autograph=False)
        model, _ = tf2onnx.convert.from_function(negate, [tf.TensorSpec([4], name="x")], opset=15)
    with stage("run"):
        (actual,) = ReferenceEvaluator(model).run(None, {"x": values})
    with stage("compare"):
        np.testing.assert_array_equal(actual, -values)
