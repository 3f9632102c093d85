"""Names for tox's environments: the cells' ids, unless tox would misread them."""

import re
from collections.abc import Mapping

from compatmatrix.shared.pythons import PYPY, STANDARD, parse_python, without_patch

# tox takes a part of a name between hyphens for the Python to use if it has one of these forms.
_PYTHON_FACTOR = re.compile(
    r"(?!py$)(py|pypy|cpython|jython|graalpy|rustpython|ironpython)([2-9][\d.]*t?d?)?"
    r"|[23]\.\d+t?d?"
)


def environment_names(pythons: Mapping[str, str]) -> dict[str, str]:
    """Return a different name for each cell. `pythons` has each cell's Python, by its id."""
    names: dict[str, str] = {}
    for cell_id, python in pythons.items():
        name = _plain_name(cell_id, python)
        while name != cell_id and (name in pythons or name in names.values()):
            name += "_"
        names[cell_id] = name
    return names


def _plain_name(cell_id: str, python: str) -> str:
    """Join each misleading part to the one before it: `web-2.15` would be run on Python 2.15."""
    true_factors = _factors_for(python)
    factors: list[str] = []
    for factor in cell_id.split("-"):
        if factor in true_factors:
            true_factors.clear()  # tox refuses a second one, even if the two agree.
            factors.append(factor)
        elif _PYTHON_FACTOR.fullmatch(factor):
            before = factors.pop() if factors else "cell"
            factors.append(f"{before}_{factor}")
        else:
            factors.append(factor)
    return "-".join(factors)


def _factors_for(python: str) -> set[str]:
    """Return the parts of a name that tox takes to mean this Python."""
    minor = without_patch(python)
    spellings = {python, minor, minor.replace(".", "")}
    kind = parse_python(python).kind
    if kind == PYPY:
        return spellings
    factors = {minor, *(f"py{spelling}" for spelling in spellings)}
    return factors | {"py3"} if kind == STANDARD else factors
