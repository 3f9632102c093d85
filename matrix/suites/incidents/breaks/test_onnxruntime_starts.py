"""onnxruntime can be imported and runs the sample model in its own wheel."""

import numpy as np

from compatmatrix.testing import stage


def test_sigmoid():
    values = np.linspace(-3, 3, 60, dtype="float32").reshape(3, 4, 5)
    with stage("load"):
        from onnxruntime import InferenceSession, datasets

        session = InferenceSession(datasets.get_example("sigmoid.onnx"))
    with stage("run"):
        (actual,) = session.run(None, {"x": values})
    with stage("compare"):
        np.testing.assert_allclose(actual, 1 / (1 + np.exp(-values)), atol=1e-5)
