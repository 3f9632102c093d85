"""The suggestion of `preload`, for a project that requires something slow to import."""

import json
from collections.abc import Iterable

from compatmatrix.plan.naming import requirement_name

_DISTRIBUTIONS = {
    "astropy": ["astropy"],
    "jax": ["jax"],
    "keras": ["keras"],
    "lightgbm": ["lightgbm"],
    "matplotlib": ["matplotlib"],
    "numba": ["numba"],
    "pandas": ["pandas"],
    "scipy.stats": ["scipy"],  # `scipy` alone imports next to nothing.
    "sklearn": ["scikit-learn"],
    "spacy": ["spacy"],
    "sympy": ["sympy"],
    "tensorflow": ["tensorflow", "tensorflow-cpu", "tensorflow-gpu", "tf-nightly"],
    "torch": ["torch"],
    "transformers": ["transformers"],
    "tvm": ["apache-tvm"],
    "xarray": ["xarray"],
    "xgboost": ["xgboost", "xgboost-cpu"],
}
"""By module, the distributions that install it."""


def preload_line(requirements: Iterable[str]) -> str:
    """Return the line to suggest for a matrix with these requirements, or "" if there is none."""
    names = set(map(requirement_name, requirements))
    modules = [module for module, dists in _DISTRIBUTIONS.items() if names.intersection(dists)]
    return f"preload = {json.dumps(modules)}" if modules else ""
