"""Decorators and functions for tests, in cells and under plain pytest.

This package runs inside cells: it works on Python 3.6 and pytest 4.6, and imports only the
standard library, pytest and `packaging`.
"""

from ._artifacts import Artifact, produce
from ._converters import (
    check_onnxruntime_min_version,
    check_opset_max_version,
    check_opset_min_version,
    check_tf_max_version,
    check_tf_min_version,
    skip_opset,
    skip_tf_versions,
    skip_tfjs,
    skip_tflite,
)
from ._current import cell
from ._guards import known_bug, requires, skip_if, skip_versions
from ._measurements import measure
from ._stages import stage

__all__ = [
    "Artifact",
    "cell",
    "check_onnxruntime_min_version",
    "check_opset_max_version",
    "check_opset_min_version",
    "check_tf_max_version",
    "check_tf_min_version",
    "known_bug",
    "measure",
    "produce",
    "requires",
    "skip_if",
    "skip_opset",
    "skip_tf_versions",
    "skip_tfjs",
    "skip_tflite",
    "skip_versions",
    "stage",
]
