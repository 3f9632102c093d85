"""A few cells to start from, chosen among those that resolve."""

import sys
from collections.abc import Iterable, Iterator
from typing import Any

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet
from packaging.version import Version

from compatmatrix.config.load import assemble
from compatmatrix.config.models import Matrix, MatrixFile
from compatmatrix.config.shapes import Problems, read
from compatmatrix.config.values import LATEST
from compatmatrix.errors import NoVerdictError, UsageError
from compatmatrix.execute.engine import Engine
from compatmatrix.indexes.index_options import IndexOptions
from compatmatrix.locking.lockfile import Lock
from compatmatrix.locking.planning import make_plan
from compatmatrix.plan.selection import Selection
from compatmatrix.shared.conditions import normalise

HOST = f"3.{sys.version_info.minor}"
_PACKAGES_TRIED = 4


def admitted_pythons(engine: Engine, requires_python: str) -> list[str]:
    """Return the installed Pythons that the project admits, oldest first, or one for uv to fetch.

    A project that does not say which it admits gets only ours, since its code may well be too new
    for the others.
    """
    if not requires_python:
        return [HOST]
    try:
        wanted = SpecifierSet(requires_python)
    except InvalidSpecifier:
        raise UsageError(
            f"the project's requires-python, {requires_python!r}, is not valid"
        ) from None
    known = engine.interpreters.known_versions()
    minors = [minor for minor in known if wanted.contains(minor) or wanted.contains(f"{minor}.99")]
    installed = []
    for minor in minors:
        python = engine.interpreters.find(minor)
        if python and wanted.contains(python.version):
            installed.append(minor)
    return installed or minors[:1] or [HOST]


def choose_axes(
    engine: Engine, matrix: dict[str, Any], pythons: list[str], requirements: Iterable[str]
) -> tuple[dict[str, list[str]], list[str]]:
    """Return the axes, and a note for each Python that was passed over.

    The axes are the oldest and the newest Python that resolve, and two series of one requirement.
    """
    trial = _Trial(engine, matrix, pythons)
    faults: dict[str, str] = {}

    def first_that_resolves(candidates: Iterable[str]) -> list[str]:
        for python in candidates:
            if python not in faults:
                faults[python] = trial.fault({"python": [python]})
            if not faults[python]:
                return [python]
        return []

    oldest = first_that_resolves(pythons)
    newest = first_that_resolves(reversed(pythons))
    ends = list(dict.fromkeys(oldest + newest))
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
    """A trial resolves the matrix with axes that are being considered."""

    def __init__(self, engine: Engine, matrix: dict[str, Any], pythons: list[str]) -> None:
        self._engine = engine
        self._pythons = pythons
        self._matrix = {key: value for key, value in matrix.items() if value}
        self.index_options: IndexOptions = ()

    def fault(self, axes: dict[str, list[str]]) -> str:
        """Return why some cell of these axes would not install, or "" if all would."""
        problems = Problems()
        matrix = read(Matrix, self._matrix | {"axes": axes}, problems)
        problems.raise_any()
        file = MatrixFile(matrix={"trial": matrix})
        config = assemble(self._engine.root / "compatmatrix.toml", file, {})
        resolver = self._engine.resolver
        try:
            plan = make_plan(config, resolver, self._engine.locks, Selection((), (), ()))
            for cell in plan.cells:
                self.index_options = cell.spec.index_options
                lock = resolver.resolve(cell.spec)
                if fault := lock.conflict or self._missing_wheel(lock):
                    return fault
        except NoVerdictError as error:
            return str(error)
        return ""

    def _missing_wheel(self, lock: Lock) -> str:
        """Name a locked release that has wheels for other Pythons of the project, but not this.

        Such a release is older than the Python, and seldom compiles for it.
        """
        if len(self._pythons) == 1:
            return ""
        releases = self._engine.resolver.releases(self.index_options)
        for name, version in lock.pins.items():
            try:
                by_version = {release.version: release.files for release in releases.of(name)}
            except NoVerdictError:
                continue  # That is no fault of the Python.
            files = by_version.get(Version(version), ())
            wheels = [file for file in files if file.name.endswith(".whl")]
            fitting = [p for p in self._pythons if any(wheel.suits(p) for wheel in wheels)]
            if fitting and lock.python not in fitting:
                return f"{name} {version} has no wheel for it"
        return ""


def _free(lines: Iterable[str]) -> Iterator[Requirement]:
    """Yield the requirements that every cell has, and whose version the project leaves open."""
    for requirement in map(Requirement, lines):
        equal_to = [clause for clause in requirement.specifier if clause.operator in ("==", "===")]
        is_pinned = any("*" not in clause.version for clause in equal_to)
        if not (is_pinned or requirement.marker or requirement.url):
            yield requirement


def _two_series(
    engine: Engine, options: IndexOptions, requirement: Requirement, pythons: list[str]
) -> list[str]:
    """Return axis values for a package's last two series, or none if it has fewer."""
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
    older = before
    for python in pythons:
        if not any(wheel.suits(python) for wheel in wheels):
            # A specifier lets each Python take the newest release that it can.
            older = f"<{last}"
    is_capped = any(clause.operator not in (">", ">=") for clause in requirement.specifier)
    newer = str(requirement.specifier) if is_capped else LATEST
    return [older, newer]
