"""Small Keras models, each with an input and the output that TensorFlow computes for it.

To cover another kind of layer, add a line to `ARCHITECTURES`: every suite picks it up.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np
import tensorflow as tf
from comparison import assert_matches

from compatmatrix.testing import stage

# Keras 2, Keras 3 or tf-keras: whichever the cell's TensorFlow selects.
keras = tf.keras
layers = keras.layers

BATCH = 2
VOCABULARY = 16


@dataclass(frozen=True)
class Architecture:
    """A chain of layers, and the input that it takes."""

    shape: tuple[int, ...]
    make_layers: Callable[[], list]
    dtype: str = "float32"
    recurrent: bool = False


def self_attention(shape):
    """Wrap attention as a one-input block, which is what a Sequential model can hold."""
    tokens = keras.Input(shape)
    return keras.Model(tokens, layers.MultiHeadAttention(num_heads=2, key_dim=4)(tokens, tokens))


ARCHITECTURES = {
    "dense": Architecture((6,), lambda: [layers.Dense(8, "relu"), layers.Dense(3, "softmax")]),
    "conv": Architecture(
        (8, 8, 3),
        lambda: [layers.Conv2D(4, 3, activation="relu"), layers.Conv2D(2, 3, 2, padding="same")],
    ),
    "pooling": Architecture(
        (10, 10, 3), lambda: [layers.MaxPooling2D(2), layers.AveragePooling2D(2, padding="same")]
    ),
    "batchnorm": Architecture((4, 4, 3), lambda: [layers.BatchNormalization()]),
    "embedding": Architecture((5,), lambda: [layers.Embedding(VOCABULARY, 4)], dtype="int32"),
    "attention": Architecture((5, 8), lambda: [self_attention((5, 8))]),
    "lstm": Architecture((5, 3), lambda: [layers.LSTM(4, return_sequences=True)], recurrent=True),
    "gru": Architecture((5, 3), lambda: [layers.GRU(4, return_sequences=True)], recurrent=True),
}
RECURRENT = [kind for kind, architecture in ARCHITECTURES.items() if architecture.recurrent]
FEED_FORWARD = [kind for kind in ARCHITECTURES if kind not in RECURRENT]


@dataclass(frozen=True, eq=False)
class Sample:
    """A built model, an input for it, and the output that every other runtime must reproduce."""

    model: keras.Model
    input: np.ndarray
    expected: np.ndarray

    @property
    def signature(self):
        return [tf.TensorSpec(self.input.shape, self.input.dtype, name="x")]

    def assert_matches(self, actual):
        assert_matches(actual, self.expected)


@cache
def build(architecture, style):
    """Build a "functional" or "sequential" model, once for all the tests that ask for it."""
    with stage("build"):
        x = keras.Input(architecture.shape, batch_size=BATCH, dtype=architecture.dtype, name="x")
        if style == "sequential":
            model = keras.Sequential([x, *architecture.make_layers()])
        else:
            y = x
            for layer in architecture.make_layers():
                y = layer(y)
            model = keras.Model(x, y)

        # RandomState's stream is frozen, so every cell gets the same weights and the same input.
        random = np.random.RandomState(0)
        randomise_weights(model, random)
        shape = (BATCH, *architecture.shape)
        if architecture.dtype == "int32":
            values = random.randint(VOCABULARY, size=shape).astype("int32")
        else:
            values = random.standard_normal(shape).astype(architecture.dtype)
        return Sample(model, values, model(values, training=False).numpy())


def randomise_weights(model, random):
    """Replace the initial zeros and ones too: they would hide a dropped bias or moving average."""
    for weight in model.weights:
        low, high = (0.5, 2.0) if "variance" in weight.name else (-0.5, 0.5)
        weight.assign(random.uniform(low, high, tuple(weight.shape)).astype("float32"))
