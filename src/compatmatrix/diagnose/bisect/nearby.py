"""Locks that differ from a cell's own in a few pins. They are resolved, and never written."""

from collections.abc import Collection

from msgspec.structs import replace
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from compatmatrix.config import values
from compatmatrix.diagnose.bisect.drift import Pins, changed
from compatmatrix.errors import NoVerdictError
from compatmatrix.execute.engine import Engine
from compatmatrix.locking.lockfile import Lock
from compatmatrix.plan.cells import EnvironmentSpec
from compatmatrix.plan.naming import requirement_name


class Nearby:
    """This class resolves locks where only `free` packages may leave the matrix file's versions."""

    def __init__(
        self, engine: Engine, spec: EnvironmentSpec, lock: Lock, free: Collection[str]
    ) -> None:
        self._engine = engine
        # Under a lowest resolution, no package would stay at the version that a probe prefers.
        self._spec = replace(spec, resolution="highest")
        self._lock = lock
        self._free = set(free)
        on_axis = len(self._free) == 1 and any(
            package.dist in free for package in spec.axis_packages
        )
        # as-of = "release" follows an axis, so each release of that axis has its own cut-off.
        self.as_of = spec.as_of if on_axis and spec.as_of == values.RELEASE else lock.as_of

    def settle(self, fixed: Pins, near: Pins, far: Pins) -> Lock:
        """Return the lock with `fixed` in which the fewest others leave `near`, or a conflict."""
        prefer = {**far, **near}
        lock = self._resolve(fixed, prefer)
        if lock.conflict and len(fixed) == 1:
            # The resolver words a constraint as if some package had required it.
            return self._resolve(fixed, prefer, required=True)
        moved = [name for name in changed(prefer, lock.pins) if name not in fixed]
        # The resolver keeps what it meets first, and takes the newest release of what it moves.
        for name in moved:
            lock = self._move_back(name, lock, fixed, prefer, far)
        return lock

    def _move_back(self, name: str, lock: Lock, fixed: Pins, prefer: Pins, far: Pins) -> Lock:
        """Return the lock with a package at its preferred or its far version, if one resolves."""
        in_place = {
            other: version
            for other, version in lock.pins.items()
            if version in (prefer.get(other), far.get(other))
        }
        for version in dict.fromkeys([prefer[name], far.get(name, prefer[name])]):
            if lock.pins.get(name, version) == version:
                return lock
            try:
                closer = self._resolve({**in_place, name: version, **fixed}, lock.pins)
            except NoVerdictError:
                continue
            if not closer.conflict:
                return closer
        return lock

    def _resolve(self, fixed: Pins, prefer: Pins, required: bool = False) -> Lock:
        """Resolve with `fixed` as constraints, or as requirements if `required`.

        As constraints, they do not install a package that nothing requires any more.
        """
        spec = self._spec
        free = self._free
        freed = [one for one in spec.axis_packages if one.dist in free and not one.url]
        packages = [package for package in spec.axis_packages if package not in freed]
        requirements = []
        for package in freed:
            if package.dist in fixed:
                packages.append(replace(package, specifier=f"=={fixed[package.dist]}"))
            requirements.append(replace(package, specifier="").requirement())
        for line in spec.requirements:
            requirements.append(any_version(line) if requirement_name(line) in free else line)
        constraints = [line for line in spec.constraints if requirement_name(line) not in free]

        pins = [f"{name}=={version}" for name, version in fixed.items()]
        if required:
            requirements += pins
        else:
            constraints += pins

        versions = {**prefer, **fixed}
        force = []
        for line in spec.force:
            name = requirement_name(line)
            if name in free and name in versions:
                line = f"{name}=={versions[name]}"
            force.append(line)

        loosened = replace(
            spec,
            axis_packages=tuple(packages),
            requirements=tuple(requirements),
            constraints=tuple(constraints),
            force=tuple(force),
            as_of=self.as_of,
        )
        # A floating axis is settled before constraints apply, so its pin must be preferred too.
        floating = {package.dist for package in packages if package.floats}
        kept = {name: versions[name] for name in versions if name in floating or name not in fixed}
        lock = self._engine.resolver.resolve(loosened, kept, commits=self._lock.urls)
        # Equal pins must make an equal job, whichever way the search came to them.
        return replace(lock, inputs=self._lock.inputs)


def any_version(line: str) -> str:
    requirement = Requirement(line)
    requirement.specifier = SpecifierSet()
    return str(requirement)
