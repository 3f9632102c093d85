"""Holding an output against the expected one. It needs only numpy, so every cell can import it."""

import numpy as np

from compatmatrix.testing import measure, stage

# Room for float32 sums taken in another order, and no more. It holds for every model and runtime.
TOLERANCE = 1e-5


def assert_matches(actual, expected):
    with stage("compare"):
        actual = np.asarray(actual)
        # assert_allclose would broadcast a scalar, and does not look at types.
        got, wanted = (f"{array.dtype} {array.shape}" for array in (actual, expected))
        assert got == wanted, f"the output is {got}, not {wanted}"
        np.testing.assert_allclose(
            actual, expected, rtol=TOLERANCE, atol=TOLERANCE, equal_nan=False
        )


def save_example(folder, values, expected):
    """Put an input, and the output that it must give, beside an exported model."""
    np.savez(folder / "example.npz", input=values, expected=expected)


def check_artifact(artifact, run):
    """Give an artifact's model and input to `run`, and compare what it returns."""
    (model,) = artifact.path.glob("model.*")
    with np.load(artifact.path / "example.npz") as example:
        values = example["input"]
        expected = example["expected"]
    actual = np.asarray(run(model, values))
    if actual.shape == expected.shape and np.isfinite(actual).all():
        measure("max_abs_error", np.abs(actual - expected).max())
    assert_matches(actual, expected)
