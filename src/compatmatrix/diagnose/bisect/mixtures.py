"""Locks that mix two package lists. A package that only one list has is `ABSENT` in the other."""

from collections.abc import Collection

from msgspec.structs import replace

from compatmatrix.diagnose.bisect.drift import ABSENT, Pins, installed
from compatmatrix.diagnose.bisect.nearby import Nearby, any_version
from compatmatrix.execute.engine import Engine
from compatmatrix.locking.lockfile import Lock
from compatmatrix.plan.cells import EnvironmentSpec
from compatmatrix.plan.naming import requirement_name


class Mixtures(Nearby):
    """This class resolves locks that take each package's version from one of two lists.

    `spec` and `lock` are those of the bad list, and `listed` has the packages of both. With
    `force`, what the packages require of each other is overridden.
    """

    def __init__(
        self, engine: Engine, spec: EnvironmentSpec, lock: Lock, listed: Pins, force: bool
    ) -> None:
        super().__init__(engine, spec, lock, listed)
        self._listed = listed
        self._force = force

    def _resolve(self, fixed: Pins, prefer: Pins, required: bool = False) -> Lock:
        versions = {**prefer, **fixed}
        present = {n: v for n, v in installed(versions).items() if n in self._listed}
        held = present if self._force else installed(fixed)
        pins = [f"{name}=={version}" for name, version in held.items()]
        forced = pins if self._force else []
        spec = self._spec
        own = [
            any_version(line) if requirement_name(line) in self._listed else line
            for line in spec.requirements
        ]
        mixed = replace(
            spec,
            requirements=(*own, *present),
            constraints=(*_without(spec.constraints, self._listed), *pins),
            force=(*_without(spec.force, self._listed), *forced),
            excludes=_without(spec.excludes, present),
        )
        preferred = {**self._listed, **present}
        kept = {name: version for name, version in preferred.items() if name not in held}
        lock = self._engine.resolver.resolve(mixed, kept, commits=self._lock.urls)
        if lock.conflict:
            return lock
        if needed := [name for name in lock.pins if fixed.get(name) == ABSENT]:
            return replace(lock, conflict=f"other packages require {', '.join(needed)}")
        marked = dict.fromkeys(self._listed, ABSENT) | lock.pins
        return replace(lock, pins=marked, inputs=self._lock.inputs, forced=())


def _without(lines: Collection[str], names: Collection[str]) -> tuple[str, ...]:
    return tuple(line for line in lines if requirement_name(line) not in names)
