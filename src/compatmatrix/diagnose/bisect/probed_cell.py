"""One environment of a search: the cell's own, or that of one of its producers."""

from collections.abc import Collection

from msgspec.structs import replace

from compatmatrix.config import values
from compatmatrix.diagnose.bisect.catalogue import Catalogue
from compatmatrix.diagnose.bisect.drift import Pins, installed
from compatmatrix.diagnose.bisect.names import split
from compatmatrix.diagnose.bisect.nearby import Nearby
from compatmatrix.diagnose.bisect.pythons import Pythons
from compatmatrix.execute.engine import Engine
from compatmatrix.execute.job import CellJob
from compatmatrix.locking.lockfile import Lock
from compatmatrix.plan.cells import EnvironmentSpec

Key = frozenset[tuple[str, str]]


def key_of(pins: Pins) -> Key:
    return frozenset(pins.items())


class ProbedCell:
    """A search has one set of pins for all its cells. This one's are those with its `prefix`."""

    def __init__(self, job: CellJob, prefix: str, engine: Engine) -> None:
        self.job = job
        self.prefix = prefix
        self._engine = engine
        self._free: set[str] = set()
        self._nearby: Nearby | None = None
        self._locks = {key_of(job.lock.pins): job.lock}
        is_auto = job.cell.axes.get("python") == values.AUTO
        self._pythons = Pythons(engine, job.cell.spec) if is_auto else None

    @property
    def moves(self) -> bool:
        """Whether the search changes any of its packages."""
        return self._nearby is not None

    @property
    def as_of(self) -> str | None:
        return self._nearby.as_of if self._nearby else self.job.lock.as_of

    def named(self, pins: Pins) -> dict[str, str]:
        """Return pins of this cell under the search's names."""
        return {self.prefix + dist: version for dist, version in pins.items()}

    def own(self, pins: Pins) -> dict[str, str]:
        """Return this cell's part of a search's pins, under the names of its lock."""
        return {split(name)[1]: pins[name] for name in pins if split(name)[0] == self.prefix}

    def free(self, packages: Collection[str]) -> None:
        """Let those of the packages that are this cell's leave the matrix file's versions."""
        self._free = set(self.own(dict.fromkeys(packages, "")))
        self._nearby = self._nearby_on(self.job.cell.spec.python) if self._free else None

    def mix(self, nearby: Nearby, lock: Lock) -> None:
        """Resolve with `nearby` from now on, and take `lock` as the cell's own."""
        self._nearby = nearby
        self.job = replace(self.job, lock=lock)

    def catalogue(self, dist: str) -> Catalogue:
        spec = self.job.cell.spec
        releases = self._engine.resolver.releases(spec.index_options).of(dist)
        pythons = None
        if self._pythons:
            other_axes = self._on_axes(self.job.lock.pins)
            other_axes.pop(dist, None)
            pythons = self._pythons.fitting(other_axes)
        return Catalogue(self.prefix + dist, releases, self.job.lock.python, self.as_of, pythons)

    def spec_as_of(self, date: str) -> EnvironmentSpec:
        if self._pythons:
            return self._pythons.spec_as_of(date)
        return replace(self.job.cell.spec, as_of=date)

    def settle(self, fixed: Pins, near: Pins, far: Pins) -> Lock:
        """Return this cell's lock with `fixed` that is most like `near`, or a conflict."""
        if self._nearby is None:
            return self.job.lock
        fixed = self.own(fixed)
        near = self.own(near)
        far = self.own(far)
        if not fixed and key_of(near) in self._locks:
            return self._locks[key_of(near)]
        nearby = self._nearby
        python = self._python_for({**far, **near, **fixed})
        if self._pythons:
            # The resolver would keep a pin that has no wheel for that Python, and build it.
            near = self._keepable(near, self._pythons, python)
            far = self._keepable(far, self._pythons, python)
            nearby = self._nearby_on(python)
        lock = nearby.settle(fixed, near, far)
        if not lock.conflict:
            self._locks.setdefault(key_of(lock.pins), lock)
        return lock

    def check_index(self) -> None:
        """Raise NoVerdictError if not even the cell's own pins resolve."""
        if self._nearby:
            self._nearby.settle({}, self.job.lock.pins, {})

    def python(self, pins: Pins) -> str:
        """Return the Python of a lock that has been settled."""
        return self._locks[key_of(self.own(pins))].python

    def job_for(self, pins: Pins) -> CellJob:
        pins = self.own(pins)
        cell = self.job.cell
        lock = replace(self._locks[key_of(pins)], pins=installed(pins))
        # Tests can read their axes, which must not name a version that is not installed.
        labels = {}
        for name in cell.axes.keys() - cell.variables.keys():
            for dist in self.job.aliases.get(name, [name]):
                if dist in lock.pins and pins[dist] != self.job.lock.pins.get(dist):
                    labels[name] = pins[dist]
        cell = replace(cell, axes=cell.axes | labels)
        if self._pythons:
            cell = replace(cell, spec=replace(cell.spec, python=lock.python))
        return replace(self.job, cell=cell, lock=lock)

    def _nearby_on(self, python: str) -> Nearby:
        spec = replace(self.job.cell.spec, python=python)
        return Nearby(self._engine, spec, self.job.lock, self._free)

    def _python_for(self, pins: Pins) -> str:
        """Return the Python that suits the axes, and the other moving packages if it can."""
        if self._pythons is None:
            return self.job.cell.spec.python
        on_axes = self._on_axes(pins)
        moving = {dist: pins[dist] for dist in self._free if dist in pins}
        return self._pythons.best([on_axes | moving, on_axes])

    def _keepable(self, pins: Pins, pythons: Pythons, python: str) -> dict[str, str]:
        """Return the pins that suit a Python, and on the cell's own Python, its own pins too."""
        locked = self.job.lock.pins if python == self.job.lock.python else {}
        same = {dist: version for dist, version in pins.items() if locked.get(dist) == version}
        others = {dist: version for dist, version in pins.items() if dist not in same}
        return same | pythons.suited(others, python)

    def _on_axes(self, pins: Pins) -> dict[str, str]:
        dists = [package.dist for package in self.job.cell.spec.axis_packages]
        return {dist: pins[dist] for dist in dists if dist in pins}
