"""Locks that differ from a cell's own in a few pins. They are resolved, and never written."""

from collections.abc import Collection

from msgspec.structs import replace
from packaging.requirements import Requirement

from compatmatrix.config import values
from compatmatrix.diagnose.bisect.drift import Pins, changed
from compatmatrix.errors import NoVerdictError
from compatmatrix.execute.engine import Engine
from compatmatrix.locking.lockfile import Lock
from compatmatrix.plan.cells import EnvironmentSpec
from compatmatrix.plan.naming import requirement_name


class Nearby:
    """`free` packages may leave the versions that the matrix file gives them. Others may not."""

    def __init__(
        self, engine: Engine, spec: EnvironmentSpec, lock: Lock, free: Collection[str]
    ) -> None:
        self._engine, self._spec, self._lock, self._free = engine, spec, lock, set(free)
        on_axis = len(self._free) == 1 and any(
            package.dist in free for package in spec.axis_packages
        )
        # as-of = "release" follows an axis, so each release of that axis has its own cut-off.
        self.as_of = spec.as_of if on_axis and spec.as_of == values.RELEASE else lock.as_of

    def settle(self, fixed: Pins, near: Pins, far: Pins) -> Lock:
        """The lock with `fixed` in which the fewest others leave `near`, or a conflict."""
        prefer = {**far, **near}
        lock = self._resolve(fixed, prefer)
        if lock.conflict and len(fixed) == 1:
            # The resolver words a constraint as if some package had required it.
            return self._resolve(fixed, prefer, required=True)
        moved = [name for name in changed(prefer, lock.pins) if name not in fixed]
        # The resolver keeps what it meets first, and takes the newest release of what it moves.
        for name in moved:
            still = {n: v for n, v in lock.pins.items() if v in (prefer.get(n), far.get(n))}
            for version in dict.fromkeys([prefer[name], far.get(name, prefer[name])]):
                if lock.pins.get(name, version) == version:
                    break
                try:
                    closer = self._resolve({**still, name: version, **fixed}, lock.pins)
                except NoVerdictError:
                    continue
                if not closer.conflict:
                    lock = closer
                    break
        return lock

    def _resolve(self, fixed: Pins, prefer: Pins, required: bool = False) -> Lock:
        spec, free = self._spec, self._free
        axes = [
            package for package in spec.axis_packages if package.dist in free and not package.url
        ]
        packages = [package for package in spec.axis_packages if package not in axes]
        packages += [replace(w, specifier=f"=={fixed[w.dist]}") for w in axes if w.dist in fixed]
        lines = [replace(package, specifier="").requirement() for package in axes]
        lines += [
            any_version(line) if requirement_name(line) in free else line
            for line in spec.requirements
        ]
        limits = [line for line in spec.constraints if requirement_name(line) not in free]
        versions = {**prefer, **fixed}
        force = [
            f"{name}=={versions[name]}" if name in free and name in versions else line
            for line, name in zip(spec.force, map(requirement_name, spec.force), strict=True)
        ]
        # As constraints, so that a package which nothing requires any more is not installed.
        (lines if required else limits).extend(f"{n}=={version}" for n, version in fixed.items())
        loosened = replace(
            spec,
            axis_packages=tuple(packages),
            requirements=tuple(lines),
            constraints=tuple(limits),
            force=tuple(force),
            as_of=self.as_of,
        )
        floating = {
            package.dist for package in packages if package.floats
        }  # Settled before constraints apply.
        kept = {n: version for n, version in versions.items() if n in floating or n not in fixed}
        lock = self._engine.resolver.resolve(loosened, kept, commits=self._lock.urls)
        # Equal pins must make an equal job, whichever way the search came to them.
        return replace(lock, inputs=self._lock.inputs)


def any_version(line: str) -> str:
    requirement = Requirement(line)
    requirement.specifier = type(requirement.specifier)()
    return str(requirement)
