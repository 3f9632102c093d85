"""Whole networks from `keras.applications`, with random weights, through each converter."""

import gc
from functools import lru_cache

import keras
import numpy as np
import pytest
from routes import ROUTES, produce_by, sample_of

from compatmatrix.testing import stage

# The smallest member of each family, by the options that make it smaller still.
APPLICATIONS = {
    "EfficientNetB0": {},
    "MobileNet": {"alpha": 0.25},
    "MobileNetV2": {"alpha": 0.35},
    "MobileNetV3Small": {"alpha": 0.75},
    "ResNet50": {},
    "ResNet50V2": {},
    "VGG16": {},
    "Xception": {},
}
SIDE = 72


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", APPLICATIONS)
def test_convert(name, route, tmp_path):
    gc.collect()  # tf2onnx leaves gigabytes of copied graphs behind, in reference cycles.
    with stage("build"):
        sample = build(name)
    produce_by(route, name, sample, tmp_path)


@lru_cache(maxsize=1)
def build(name):
    keras.utils.set_random_seed(0)
    pixels = keras.Input(batch_shape=(1, SIDE, SIDE, 3), name="pixels")
    model = getattr(keras.applications, name)(
        include_top=False, weights=None, input_tensor=pixels, **APPLICATIONS[name]
    )
    batch = np.random.RandomState(0).uniform(0, 255, (8, SIDE, SIDE, 3)).astype("float32")
    if name.startswith(("EfficientNet", "MobileNet")):
        calibrate(model, batch)
    sample = sample_of(model, [batch[:1]])
    (expected,) = sample.expected.values()
    assert expected.std() > 1e-3, "the output is so flat that a match would say nothing"
    return sample


def calibrate(model, batch):
    """Give the batch normalisations real statistics, without which the signal dies on the way."""
    for layer in model.layers:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(batch, training=True)
