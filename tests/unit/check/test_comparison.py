"""Default tolerances neither cry wolf nor pass a wrong answer."""

import numpy as np
import pytest

from compatmatrix.modelcheck.comparison import Rules, compare, is_flat

PLAIN = Rules("float32", 0, {}, None, None)
VALUES = np.random.RandomState(0).standard_normal((4, 50)).astype("float32")


def fault(actual, expected=VALUES, **rules):
    return compare([actual], {"y": expected}, PLAIN._replace(**rules)).fault


def changed(by, values=VALUES):
    copy = values.copy()
    copy.flat[np.abs(values).argmin()] += by
    return copy


@pytest.mark.parametrize("scale", [1e-3, 1, 1e6])
def test_tolerance_follows_the_size_of_the_output(scale):
    expected = VALUES * np.float32(scale)
    assert not fault(changed(1e-5 * scale, expected), expected)
    assert "wrong in 1 of 200 values" in fault(changed(2e-3 * scale, expected), expected)


def test_masked_values_do_not_widen_the_tolerance():
    expected = np.where(VALUES > -0.5, np.finfo("float32").min, VALUES)
    assert fault(changed(0.01, expected), expected)


def test_the_coarsest_type_in_the_model_decides():
    assert fault(changed(0.01))
    assert not fault(changed(0.01), precision="float16")
    assert fault(changed(0.2), precision="float16")


def test_given_tolerances_replace_the_defaults():
    assert not fault(changed(0.5), atol=0.6)
    assert fault(changed(1e-5), rtol=0, atol=0)


def test_nan_and_infinity():
    assert "NaN where the reference has a number" in fault(changed(np.nan))
    assert "such as inf" in fault(changed(np.inf))
    assert fault(VALUES, changed(np.nan))
    for special in (np.nan, np.inf):
        assert not fault(changed(special), changed(special))


def test_type_shape_and_count():
    assert fault(VALUES.astype("float64")) == ("output 'y' is float64 [4, 50], not float32 [4, 50]")
    assert "[200]" in fault(VALUES.ravel())
    assert compare([VALUES, VALUES], {"y": VALUES}, PLAIN).fault == "it gives 2 outputs, not 1"


@pytest.mark.parametrize(
    ("expected", "other"),
    [([2**60], [2**60 + 1]), ([True, False], [True, True]), (["a", "bb"], ["a", "b"])],
)
def test_what_is_no_float_must_be_equal(expected, other):
    assert not fault(np.array(expected), np.array(expected))
    assert fault(np.array(other), np.array(expected))


def test_objects_sequences_and_maps_are_compared_as_arrays():
    assert not fault(np.array([b"a", "b"], object), np.array(["a", "b"]))
    assert not fault([{1: 0.75, 0: 0.25}], np.array([0.25, 0.75]))
    assert fault([{1: 0.25, 0: 0.75}], np.array([0.25, 0.75]))


def test_a_quantised_model_may_differ_by_rounding_and_no_more():
    quantised = PLAIN._replace(quantisers=4)
    difference = compare([changed(0.1)], {"y": VALUES}, quantised)
    assert (difference.fault, difference.is_rounding) == ("", True)
    assert not compare([VALUES], {"y": VALUES}, quantised).is_rounding
    assert fault(changed(0.3), quantisers=4)
    assert fault(changed(0.1), quantisers=4, atol=1e-3)
    assert fault(VALUES + 0.35, quantisers=1000)
    steps = np.arange(-50, 50, dtype="int8")
    assert not fault(changed(2, steps), steps, quantisers=1)
    assert fault(changed(20, steps), steps, quantisers=1)
    assert fault(changed(1, steps.astype("int64")), steps.astype("int64"), quantisers=1)


def test_a_random_output_is_held_to_its_type_and_fixed_axes():
    random = {"y": [1]}
    assert not fault(np.zeros((4, 7), "float32"), random=random)
    assert fault(np.zeros((3, 7), "float32"), random=random)
    assert fault(np.zeros((4, 7)), random=random)
    assert "NaN" in fault(changed(np.nan), random=random)


def test_an_output_that_says_little_is_noticed():
    assert is_flat(np.full(10, 0.001, "float32"), PLAIN)
    assert is_flat(VALUES * np.float32(1e-12), PLAIN)
    assert not is_flat(VALUES, PLAIN)
