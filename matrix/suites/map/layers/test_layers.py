"""Each case of the catalogue as a model of its own, through each converter."""

from functools import lru_cache

import keras
import numpy as np
import pytest
from catalogue import CASES, LEFT_OUT
from routes import ROUTES, produce_by, sample_of

from compatmatrix.testing import stage

BATCH = 2


def test_every_layer_has_a_case_or_a_reason():
    covered = {getattr(keras.layers, name.partition("-")[0]) for name in CASES}
    # A set of classes, since one class may go by several names.
    exported = [value for value in vars(keras.layers).values() if isinstance(value, type)]
    built_in = {value for value in exported if issubclass(value, keras.Layer)}
    assert sorted(layer.__name__ for layer in built_in - covered) == sorted(LEFT_OUT)


def test_every_activation_has_a_case():
    functions = {value for name, value in vars(keras.activations).items() if name[0] != "_"}
    names = {function.__name__ for function in functions} - {"get", "serialize", "deserialize"}
    assert sorted(name for name in names if f"Activation-{name}" not in CASES) == []


@pytest.mark.parametrize("route", ROUTES)
@pytest.mark.parametrize("name", CASES)
def test_convert(name, route, tmp_path):
    with stage("build"):
        sample = build(name)
    produce_by(route, name, sample, tmp_path)


@lru_cache(maxsize=1)
def build(name):
    case = CASES[name]
    keras.utils.set_random_seed(0)
    random = np.random.RandomState(0)
    values = [draw(random, declared) for declared in case.inputs]
    tensors = []
    for number, (declared, array) in enumerate(zip(case.inputs, values)):
        shape = [None if axis in declared.dynamic else n for axis, n in enumerate(array.shape)]
        dtype = "string" if array.dtype.kind == "U" else array.dtype.name
        tensors.append(keras.Input(batch_shape=shape, dtype=dtype, name=f"x{number}"))
    model = keras.Model(tensors[0] if len(tensors) == 1 else tensors, case.apply(*tensors))
    # The initial zeros and ones would hide a dropped bias or moving average.
    for weight in model.weights:
        low, high = (0.5, 2.0) if "variance" in weight.name else (-0.5, 0.5)
        weight.assign(random.uniform(low, high, tuple(weight.shape)).astype(weight.dtype))
    return sample_of(model, values)


def draw(random, declared):
    shape = (BATCH, *declared.shape)
    if declared.values == "tokens":
        return random.randint(10, size=shape).astype("int32")
    if declared.values == "words":
        return random.choice(["red", "green", "blue"], shape)
    if declared.values == "pixels":
        return random.randint(256, size=shape).astype("float32")
    values = (random.standard_normal(shape) * 2).astype("float32")
    if declared.values == "negative":
        return -np.abs(values)
    if declared.values == "padded":
        values[0, -2:] = 0
    return values
