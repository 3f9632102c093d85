"""A Keras model gives the same numbers after it is saved and loaded."""

import pytest
import tensorflow as tf
from samples import ARCHITECTURES, build, keras

from compatmatrix.testing import stage


@pytest.mark.parametrize("extension", ["keras", "h5"])
@pytest.mark.parametrize("kind", ARCHITECTURES)
def test_reloaded_model_matches(kind, extension, tmp_path):
    sample = build(ARCHITECTURES[kind], "functional")
    path = str(tmp_path / f"model.{extension}")
    with stage("convert"):
        sample.model.save(path)
    with stage("load"):
        model = keras.models.load_model(path, compile=False)
    with stage("run"):
        output = model(sample.input, training=False)
    sample.assert_matches(output)


@pytest.mark.parametrize("kind", ["dense", "batchnorm"])
def test_exported_saved_model_matches(kind, tmp_path):
    """One model with trainable weights only, and one with statistics beside them."""
    sample = build(ARCHITECTURES[kind], "functional")
    path = str(tmp_path / "saved_model")
    with stage("convert"):
        sample.model.export(path)
    with stage("load"):
        model = tf.saved_model.load(path)
    with stage("run"):
        output = model.serve(sample.input)
    sample.assert_matches(output)
