"""Short names to distributions, which may differ by machine."""

import functools
import re

from compatmatrix.config.load import Config
from compatmatrix.errors import UsageError
from compatmatrix.machine import marker_values
from compatmatrix.shared.conditions import normalise


def requirement_name(requirement: str) -> str:
    return normalise(re.split(r"[^\w.-]", requirement, maxsplit=1)[0])


class Naming:
    """The `[packages]` table of a matrix file, as it applies on one platform."""

    def __init__(self, config: Config, platform: str) -> None:
        self._config = config
        self._platform = platform

    def dist(self, name: str, python: str) -> tuple[str, tuple[str, ...]]:
        """Return the distribution that a short name installs here, and its extras."""
        package = self._config.packages.get(name)
        if package is None or not package.dist:
            return name, ()
        found = _first_that_holds(package.dist, python, self._platform)
        if found:
            return found
        raise UsageError(
            f"{self._config.path}: packages.{name}.dist: no marker holds on {self._platform}; "
            "end the list with a name that has none"
        )

    def dist_name(self, name: str, python: str) -> str:
        dist, _ = self.dist(name, python)
        return dist

    def requirement(self, text: str, python: str) -> str:
        """Return a requirement with its short name replaced by the distribution's."""
        after_name = re.sub(r"^[\w.-]+", "", text)
        return self.dist_name(requirement_name(text), python) + after_name

    def provided(self, dists: set[str], python: str) -> dict[str, str]:
        """Return the names that `dists` provide, each with the distribution that provides it.

        Such a name is the same package, so it must not be installed too.
        """
        providers: dict[str, str] = {}
        for short, package in self._config.packages.items():
            if not package.provides:
                continue
            dist = self.dist_name(short, python)
            if dist not in dists:
                continue
            for name in map(normalise, package.provides):
                if name != dist:
                    providers[name] = dist
        return providers


@functools.cache
def _first_that_holds(
    dists: tuple[str, ...], python: str, platform: str
) -> tuple[str, tuple[str, ...]] | None:
    from packaging.requirements import Requirement

    markers = marker_values(python, platform)
    for dist in map(Requirement, dists):
        if dist.marker is None or dist.marker.evaluate(markers):
            return normalise(dist.name), tuple(sorted(dist.extras))
    return None
