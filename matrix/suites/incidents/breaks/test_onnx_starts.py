"""onnx can be imported and serialises a tensor."""

import numpy as np

from compatmatrix.testing import stage


def test_tensor_round_trip():
    values = np.arange(4, dtype="float32")
    with stage("load"):
        from onnx import TensorProto, numpy_helper
    with stage("run"):
        serialised = numpy_helper.from_array(values).SerializeToString()
        actual = numpy_helper.to_array(TensorProto.FromString(serialised))
    with stage("compare"):
        np.testing.assert_array_equal(actual, values)
