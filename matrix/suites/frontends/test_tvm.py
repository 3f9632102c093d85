"""Keras -> ONNX or TFLite -> TVM, compiled with LLVM and run."""

import pytest
from converters import to_onnx, to_tflite
from runtimes import run_tvm
from samples import ARCHITECTURES, FEED_FORWARD, build

from compatmatrix.testing import requires

CONVERTERS = {"onnx": to_onnx, "tflite": to_tflite}
# Recurrent layers stay off the TFLite route: converting one can take longer than all of this suite.
CASES = [("onnx", kind) for kind in ARCHITECTURES] + [("tflite", kind) for kind in FEED_FORWARD]


@requires("tvm")
@pytest.mark.parametrize(("route", "kind"), CASES)
def test_tvm_matches_keras(route, kind, tmp_path):
    sample = build(ARCHITECTURES[kind], "functional")
    path = CONVERTERS[route](sample, tmp_path)
    sample.assert_matches(run_tvm(path, sample.input))
