# /// script
# requires-python = "==3.11.*"
# dependencies = ["keras==3.16.0", "tensorflow"]
# ///
"""RandomCrop does not crop at inference, though its exported graph does."""

import keras
import numpy as np

pixels = keras.Input(batch_shape=(1, 7, 8, 3))
model = keras.Model(pixels, keras.layers.RandomCrop(4, 5)(pixels))
expected = model.output_shape
actual = tuple(model(np.zeros((1, 7, 8, 3), np.float32), training=False).shape)
print("expected", expected, "actual", actual, sep="\n")
assert actual == expected
