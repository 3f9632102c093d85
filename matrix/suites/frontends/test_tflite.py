"""Keras -> TFLite -> the TFLite interpreter."""

import pytest
from converters import to_tflite
from runtimes import run_tflite
from samples import ARCHITECTURES, FEED_FORWARD, build


@pytest.mark.parametrize("kind", FEED_FORWARD)
def test_interpreter_matches_keras(kind, tmp_path):
    sample = build(ARCHITECTURES[kind], "functional")
    sample.assert_matches(run_tflite(to_tflite(sample, tmp_path), sample.input))
