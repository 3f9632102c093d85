"""TVM loads its native library and passes an array through it."""

import numpy as np

from compatmatrix.testing import stage


def test_tensor_round_trip():
    values = np.arange(4, dtype="float32")
    with stage("load"):
        import tvm
    with stage("run"):
        actual = tvm.runtime.tensor(values).numpy()
    with stage("compare"):
        np.testing.assert_array_equal(actual, values)
