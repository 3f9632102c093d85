"""Another Keras loads an exported model, and gives the numbers that its exporter got."""

from comparison import check_artifact
from runtimes import run_keras

FORMATS = ".keras"


def test_serves(artifact):
    check_artifact(artifact, run_keras)
