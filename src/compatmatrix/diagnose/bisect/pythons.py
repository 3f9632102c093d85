"""The Python of a probe in a cell with `python = "auto"`, which follows the releases."""

from collections.abc import Sequence
from functools import cached_property

from msgspec.structs import replace
from packaging.version import Version

from compatmatrix.config import values
from compatmatrix.diagnose.bisect.drift import Pins
from compatmatrix.execute.engine import Engine
from compatmatrix.indexes.releases import Release
from compatmatrix.locking.auto_python import auto_python
from compatmatrix.plan.cells import EnvironmentSpec


def has_wheels(release: Release, python: str) -> bool:
    """Return whether a release has a wheel for this Python. With no wheel, its source counts."""
    wheels = [file for file in release.files if file.name.endswith(".whl")]
    return any(file.suits(python) for file in wheels or release.files)


class Pythons:
    """The cell's own Python is preferred, so that a probe changes no more than it must."""

    def __init__(self, engine: Engine, spec: EnvironmentSpec) -> None:
        self._engine = engine
        self._spec = spec
        self._releases = engine.resolver.releases(spec.index_options)

    def fitting(self, pins: Pins) -> list[str]:
        """Return the installed Pythons that all these releases have wheels for, the best first."""
        return [python for python in self._installed if self.suited(pins, python) == pins]

    def best(self, choices: Sequence[Pins]) -> str:
        """Return the Python for the first of these sets of releases that has one."""
        for pins in choices:
            if self.suited(pins, self._spec.python) == pins:
                return self._spec.python
            if found := self.fitting(pins):
                return found[0]
        return self._spec.python

    def suited(self, pins: Pins, python: str) -> dict[str, str]:
        """Return those of the pins that have wheels for this Python."""
        return {
            name: version for name, version in pins.items() if self._suits(name, version, python)
        }

    def spec_as_of(self, date: str) -> EnvironmentSpec:
        """Return the cell's needs on that day, with the Python that "auto" then stood for."""
        packages = [package for package in self._spec.axis_packages if not package.url]
        interpreters = self._engine.interpreters
        python = auto_python(packages, self._releases, interpreters, values.cut_off(date))
        return replace(self._spec, python=python or self._spec.python, as_of=date)

    def _suits(self, name: str, version: str, python: str) -> bool:
        wanted = Version(version)
        listed = [release for release in self._releases.of(name) if release.version == wanted]
        return all(has_wheels(release, python) for release in listed)

    @cached_property
    def _installed(self) -> list[str]:
        interpreters = self._engine.interpreters
        others = filter(interpreters.find, reversed(interpreters.known_versions()))
        return list(dict.fromkeys([self._spec.python, *others]))
