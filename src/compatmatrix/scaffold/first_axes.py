"""A few cells to start from, chosen among those that resolve."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from compatmatrix.config.load import assemble
from compatmatrix.config.models import Matrix, MatrixFile
from compatmatrix.config.shapes import Problems, read
from compatmatrix.config.values import LATEST
from compatmatrix.errors import NoVerdictError, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.indexes.index_options import IndexOptions
from compatmatrix.locking.planning import make_plan
from compatmatrix.plan.selection import Selection
from compatmatrix.shared.conditions import normalise

HOST = f"3.{sys.version_info.minor}"
_PACKAGES_TRIED = 4


def admitted_pythons(engine: Engine, requires_python: str) -> list[str]:
    """The installed ones, oldest first; else one for uv to fetch. A project that does not say
    which it admits gets only ours, since its code may well be too new for the others."""
    if not requires_python:
        return [HOST]
    try:
        wanted = SpecifierSet(requires_python)
    except InvalidSpecifier:
        raise UsageError(
            f"the project's requires-python, {requires_python!r}, is not valid"
        ) from None
    known = engine.interpreters.known_versions()
    minors = [m for m in known if wanted.contains(m) or wanted.contains(f"{m}.99")]
    found = {minor: engine.interpreters.find(minor) for minor in minors}
    installed = [m for m, python in found.items() if python and wanted.contains(python.version)]
    return installed or minors[:1] or [HOST]


def choose_axes(
    engine: Engine, matrix: dict[str, Any], pythons: list[str], requirements: Iterable[str]
) -> tuple[dict[str, list[str]], list[str]]:
    """The oldest and newest Python that resolve, with two series of one of the requirements;
    and why any Python was passed over."""
    trial, faults = _Trial(engine, matrix), dict[str, str]()

    def first_that_resolves(candidates: Iterable[str]) -> list[str]:
        for python in candidates:
            if python not in faults:
                faults[python] = trial.fault({"python": [python]})
            if not faults[python]:
                return [python]
        return []

    ends = list(dict.fromkeys(first_that_resolves(pythons) + first_that_resolves(pythons[::-1])))
    if not ends:
        python = HOST if HOST in pythons else pythons[-1]
        return {"python": [python]}, [f"The cell cannot be resolved yet: {faults[python]}"]
    notes = [f"Left out Python {python}: {fault}" for python, fault in faults.items() if fault]
    for requirement in list(_free(requirements))[:_PACKAGES_TRIED]:
        if values := _two_series(engine, trial.index_options, requirement, ends):
            axes = {"python": ends, normalise(requirement.name): values}
            if not trial.fault(axes):
                return axes, notes
    return {"python": ends}, notes


class _Trial:
    def __init__(self, engine: Engine, matrix: dict[str, Any]) -> None:
        self._tools, self._matrix = engine, {key: v for key, v in matrix.items() if v}
        self.index_options: IndexOptions = ()

    def fault(self, axes: dict[str, list[str]]) -> str:
        """Why some cell of these axes has no lock; empty if all have one."""
        problems = Problems()
        matrix = read(Matrix, self._matrix | {"axes": axes}, problems)
        problems.raise_any()
        file = MatrixFile(matrix={"trial": matrix})
        config = assemble(self._tools.root / "compatmatrix.toml", file, {})
        try:
            for cell in make_plan(
                config, self._tools.resolver, self._tools.locks, Selection((), (), ())
            ).cells:
                self.index_options = cell.spec.index_options
                if conflict := self._tools.resolver.resolve(cell.spec).conflict:
                    return conflict
        except NoVerdictError as error:
            return str(error)
        return ""


def _free(lines: Iterable[str]) -> Iterator[Requirement]:
    """Those that every cell has, and whose version the project leaves open."""
    for requirement in map(Requirement, lines):
        pinned = any(s.operator[:2] == "==" and "*" not in s.version for s in requirement.specifier)
        if not (pinned or requirement.marker or requirement.url):
            yield requirement


def _two_series(
    engine: Engine, options: IndexOptions, requirement: Requirement, pythons: list[str]
) -> list[str]:
    try:
        releases = engine.resolver.releases(options).available(
            normalise(requirement.name), str(requirement.specifier), None
        )
    except NoVerdictError:
        return []
    newest_of = {f"{r.version.major}.{r.version.minor}": r for r in releases}
    if len(newest_of) < 2:
        return []
    *_, before, last = newest_of
    wheels = [file for file in newest_of[before].files if file.name.endswith(".whl")]
    fits_all = all(any(wheel.suits(python) for wheel in wheels) for python in pythons)
    capped = any(s.operator not in (">", ">=") for s in requirement.specifier)
    # A specifier lets each Python take the newest release that it can.
    return [before if fits_all else f"<{last}", str(requirement.specifier) if capped else LATEST]
