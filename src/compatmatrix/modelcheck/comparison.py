"""Holding a runtime's outputs against the reference's."""

from typing import Any, Dict, List, NamedTuple, Optional, Sequence, Tuple

import numpy as np

from .arrays import as_array, type_name
from .source import Arrays

# By type, coarsest first: rtol, and atol as a share of the size of the output's larger values.
_TOLERANCES = {"float16": (2e-2, 2e-2), "float32": (1e-3, 1e-4), "float64": (1e-6, 1e-6)}
_LEAST_SCALE = 1e-3
"""An output that cancels to nothing is all noise, and cannot be its own yardstick."""
_MASKED = 1e9
"""Models write values from this size up for "never", and those say nothing of the others."""
# A quantised value that is rounded the other way moves all that follows it. Such errors are
# independent, so they grow with the root of the number of places where the model rounds.
_ROUNDING_EACH = 0.03
_ROUNDING_AT_MOST = 0.15
"""Both are shares of the output's largest value."""
_ROUNDING_OVERALL = 0.25
"""The most that the error's root mean square may be, as a share of the output's."""


class Rules(NamedTuple):
    """How closely the outputs of one model must agree."""

    precision: str
    quantisers: int
    """In how many places it rounds to a few bits."""
    random: Dict[str, List[int]]
    """For each output that depends on random numbers, its axes that are not of a fixed size."""
    rtol: Optional[float]
    atol: Optional[float]


class Difference(NamedTuple):
    fault: str = ""
    """What is wrong. It is empty if the outputs agree."""
    largest: float = 0.0
    """The largest absolute error among the numbers that were compared."""
    is_rounding: bool = False
    """They agree only once the rounding of a quantised model is allowed for."""


def compare(actual: Sequence[Any], expected: Arrays, rules: Rules) -> Difference:
    if len(actual) != len(expected):
        return Difference("it gives {} outputs, not {}".format(len(actual), len(expected)))
    differences = [
        _compare_one(name, as_array(values), expected[name], rules)
        for name, values in zip(expected, actual)
    ]
    faults = [difference.fault for difference in differences if difference.fault]
    return Difference(
        faults[0] if faults else "",
        max((difference.largest for difference in differences), default=0.0),
        not faults and any(difference.is_rounding for difference in differences),
    )


def tolerances(expected: Any, rules: Rules) -> Tuple[float, float]:
    """Return the rtol and atol for an output, as numpy.allclose takes them."""
    rtol = atol = 0.0
    if expected.dtype.kind in "fc":
        types = (expected.real.dtype.name, rules.precision)
        rtol, share = next(pair for name, pair in _TOLERANCES.items() if name in types)
        atol = share * max(_scale(expected), _LEAST_SCALE)
    return (rtol if rules.rtol is None else rules.rtol, atol if rules.atol is None else rules.atol)


def is_flat(expected: Any, rules: Rules) -> bool:
    """Return whether an output's values are so alike that a constant would pass for them."""
    if expected.dtype.kind != "f" or expected.size < 2:
        return False
    rtol, atol = tolerances(expected, rules)
    return bool(np.allclose(expected.flat[0], expected, rtol, atol, equal_nan=True))


def _scale(expected: Any) -> float:
    sizes = np.abs(expected[np.isfinite(expected)]).astype(float)
    sizes = sizes[(sizes > 0) & (sizes < _MASKED)]
    return float(np.percentile(sizes, 90)) if sizes.size else 0.0


def _compare_one(name: str, actual: Any, expected: Any, rules: Rules) -> Difference:
    output = "output {!r}".format(name)
    if _layout(actual, rules.random.get(name, [])) != _layout(expected, rules.random.get(name, [])):
        got, wanted = ("{} {}".format(type_name(a), list(a.shape)) for a in (actual, expected))
        return Difference("{} is {}, not {}".format(output, got, wanted))
    if expected.dtype.kind in "fc":
        is_lost = np.isnan(actual)
        if name in rules.random:
            is_lost &= not np.isnan(expected).any()
        else:
            is_lost &= ~np.isnan(expected)
        if is_lost.any():
            return Difference("{} has NaN where the reference has a number".format(output))
    if name in rules.random:
        return Difference()
    if expected.dtype.kind in "Ub":
        count = int((actual != expected).sum())
        fault = "{} differs in {:,} of {:,} values".format(output, count, expected.size)
        return Difference(fault if count else "")
    return _compare_numbers(output, actual, expected, rules)


def _layout(array: Any, free_axes: Sequence[int]) -> Tuple[str, List[Optional[int]]]:
    sizes = [None if axis in free_axes else size for axis, size in enumerate(array.shape)]
    return type_name(array), sizes


def _compare_numbers(output: str, actual: Any, expected: Any, rules: Rules) -> Difference:
    rtol, atol = tolerances(expected, rules)
    wide = np.result_type(expected.dtype, np.float64)
    got = actual.astype(wide).ravel()
    wanted = expected.astype(wide).ravel()
    is_wrong = ~np.isclose(got, wanted, rtol, atol, equal_nan=True)
    if not (rtol or atol) and expected.dtype.kind in "iu":  # A float loses a large one's end.
        is_wrong = (actual != expected).ravel()
    is_finite = np.isfinite(got) & np.isfinite(wanted)
    errors = np.abs(np.where(is_finite, got, 0) - np.where(is_finite, wanted, 0))
    largest = float(errors.max()) if errors.size else 0.0
    if not is_wrong.any():
        return Difference(largest=largest)
    may_round = rules.quantisers and rules.rtol is None and rules.atol is None
    if may_round and is_finite[is_wrong].all() and _is_rounding(errors, expected, rules):
        return Difference(largest=largest, is_rounding=True)
    worst = np.where(is_wrong, np.where(is_finite, errors, np.inf), -1).argmax()
    fault = "{} is wrong in {:,} of {:,} values, such as {:.6g} for {:.6g}".format(
        output, int(is_wrong.sum()), expected.size, got[worst], wanted[worst]
    )
    return Difference(fault, largest)


def _is_rounding(errors: Any, expected: Any, rules: Rules) -> bool:
    share = min(_ROUNDING_EACH * rules.quantisers**0.5, _ROUNDING_AT_MOST)
    if expected.dtype.kind in "iu":
        if expected.dtype.itemsize > 2:  # Indices and counts are not quantised values.
            return False
        return bool(errors.max() <= share * np.iinfo(expected.dtype).max)
    sizes = expected.astype(float)[np.abs(expected.astype(float)) < _MASKED]
    if not sizes.size:
        return False
    is_small_overall = _root_mean_square(errors) <= _ROUNDING_OVERALL * _root_mean_square(sizes)
    return bool(is_small_overall and errors.max() <= share * np.abs(sizes).max())


def _root_mean_square(values: Any) -> float:
    return float(np.sqrt(np.mean(np.square(values))))
