"""Keras LSTM -> TFLite -> the TFLite interpreter and TVM.

Apart from the other suites because it is slow to convert, and because a front end can loop for ever
on these models: run it under compatmatrix, which caps time and memory.
"""

import pytest
from converters import to_tflite
from runtimes import run_tflite, run_tvm
from samples import Architecture, build, layers

from compatmatrix.testing import requires

LSTMS = {
    "rolled": Architecture((2, 3), lambda: [layers.LSTM(2)]),
    "unrolled": Architecture((2, 3), lambda: [layers.LSTM(2, unroll=True)]),
}


@pytest.mark.parametrize("form", LSTMS)
def test_interpreter_runs_lstm(form, tmp_path):
    """The control: where this passes, the file is sound and a failure below is TVM's."""
    sample = build(LSTMS[form], "functional")
    sample.assert_matches(run_tflite(to_tflite(sample, tmp_path), sample.input))


@requires("tvm")
@pytest.mark.parametrize("form", LSTMS)
def test_tvm_runs_lstm(form, tmp_path):
    sample = build(LSTMS[form], "functional")
    sample.assert_matches(run_tvm(to_tflite(sample, tmp_path), sample.input))
