"""Short names to distributions, which may differ by machine."""

import functools
import re

from compatmatrix.config.load import Config
from compatmatrix.errors import UsageError
from compatmatrix.testing._conditions import normalise


def requirement_name(requirement: str) -> str:
    return normalise(re.split(r"[^\w.-]", requirement, maxsplit=1)[0])


class Naming:
    def __init__(self, config: Config) -> None:
        self._config = config

    def dist(self, name: str, python: str) -> tuple[str, tuple[str, ...]]:
        """The distribution that a short name installs here, and its extras."""
        package = self._config.packages.get(name)
        if package is None or not package.dist:
            return name, ()
        if found := _first_that_holds(package.dist, python):
            return found
        raise UsageError(
            f"{self._config.path}: packages.{name}.dist: no marker holds on this machine; "
            "end the list with a name that has none"
        )

    def requirement(self, text: str, python: str) -> str:
        name = requirement_name(text)
        return self.dist(name, python)[0] + re.sub(r"^[\w.-]+", "", text)

    def provided(self, dists: set[str], python: str) -> dict[str, str]:
        """What must stay out, each with the one of `dists` that is the same package."""
        names: dict[str, str] = {}
        for short, package in self._config.packages.items():
            if package.provides and (dist := self.dist(short, python)[0]) in dists:
                names |= {name: dist for name in map(normalise, package.provides) if name != dist}
        return names


@functools.cache
def _first_that_holds(dists: tuple[str, ...], python: str) -> tuple[str, tuple[str, ...]] | None:
    from packaging.requirements import Requirement

    markers = {"python_version": ".".join(python.split(".")[:2]), "python_full_version": python}
    for dist in map(Requirement, dists):
        if dist.marker is None or dist.marker.evaluate(markers):
            return normalise(dist.name), tuple(sorted(dist.extras))
    return None
