"""Keras models in each format, with an input and the output that TensorFlow computes for it.

An artifact's name ends in its format, by which each runtime picks those that it can read.
"""

import os

import pytest
from comparison import save_example
from converters import to_onnx, to_tflite
from samples import ARCHITECTURES, build

from compatmatrix.testing import produce, requires, stage

OPSETS = [int(opset) for opset in os.environ.get("ONNX_OPSETS", "15 18").split()]
FEED_FORWARD = ["dense", "conv"]


def start_artifact(name, kind):
    """Name the artifact first, so that its consumers know what they lack if the rest fails."""
    folder = produce(name)
    sample = build(ARCHITECTURES[kind], "functional")
    save_example(folder, sample.input, sample.expected)
    return sample, folder


@pytest.mark.parametrize("opset", OPSETS)
@pytest.mark.parametrize("kind", [*FEED_FORWARD, "lstm"])
def test_onnx(kind, opset):
    sample, folder = start_artifact(f"{kind}-opset{opset}.onnx", kind)
    to_onnx(sample, folder, opset=opset)


@pytest.mark.parametrize("kind", FEED_FORWARD)
def test_tflite(kind):
    to_tflite(*start_artifact(f"{kind}.tflite", kind))


@requires("tensorflow>=2.13", reason="the .keras format came with Keras 2.13")
@pytest.mark.parametrize("kind", [*FEED_FORWARD, "lstm"])
def test_keras(kind):
    sample, folder = start_artifact(f"{kind}.keras", kind)
    with stage("convert"):
        sample.model.save(str(folder / "model.keras"))
