"""`measure`: numbers that a test records beside its outcome."""

import math
from typing import Callable, List, SupportsFloat

listeners: List[Callable[[str, float], None]] = []
"""Each is told the name and the value of every measurement."""

_LONGEST_NAME = 100


def measure(name: str, value: SupportsFloat) -> None:
    """Record a number with the running test's result. A second one of that name replaces it."""
    if not isinstance(name, str) or not 0 < len(name) <= _LONGEST_NAME:
        raise ValueError("{!r} cannot name a measurement; give a short string".format(name))
    if isinstance(value, (str, bytes)) or not hasattr(value, "__float__"):
        raise TypeError("the measurement {!r} must be a number, not {!r}".format(name, value))
    number = float(value)
    if not math.isfinite(number):
        raise ValueError("the measurement {!r} must be finite, not {!r}".format(name, number))
    for listener in listeners:
        listener(name, number)
