"""TVM loads an exported model, and gives the numbers that its exporter got."""

from comparison import check_artifact
from runtimes import run_tvm

FORMATS = (".onnx", ".tflite")


def test_serves(artifact):
    check_artifact(artifact, run_tvm)
