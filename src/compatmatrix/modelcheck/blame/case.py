from typing import NamedTuple

from ..comparison import Rules
from ..source import Arrays


class Case(NamedTuple):
    """A model file, its inputs, and the outputs that it must give."""

    path: str
    inputs: Arrays
    expected: Arrays
    """It is empty where the reference cannot say. The model then only has to run."""
    rules: Rules
