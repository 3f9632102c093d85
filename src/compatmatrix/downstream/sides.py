"""The two environments of a dependent, locked so that they differ as little as they can."""

from collections.abc import Iterator

import msgspec
from msgspec.structs import replace
from packaging.version import Version

from compatmatrix.downstream.answer import Move
from compatmatrix.downstream.dependent_cell import DependentCell
from compatmatrix.downstream.task import Upstream
from compatmatrix.errors import NoVerdictError
from compatmatrix.locking.lockfile import Lock
from compatmatrix.locking.resolver import Resolver
from compatmatrix.plan.cells import AxisPackage, EnvironmentSpec
from compatmatrix.plan.naming import requirement_name
from compatmatrix.words import abbreviate

_NOT_A_RELEASE = "from a folder or an address"
_OLDEST_PYTEST = 6


class Side(msgspec.Struct, frozen=True):
    spec: EnvironmentSpec
    lock: Lock
    forced_past: str = ""
    """The cap that this side's version was forced past, if any."""


class SideLocker:
    """Each side has the user's project as an axis: one a release, and the other a wheel."""

    def __init__(self, resolver: Resolver, dependent: DependentCell, upstream: Upstream) -> None:
        self._resolver = resolver
        self._dependent = dependent
        self._upstream = upstream
        extras = {extra for requirement in dependent.asked for extra in requirement.extras}
        self._package = AxisPackage(upstream.name, extras=tuple(sorted(extras)))

    def release(self) -> Side:
        version = self._upstream.release
        package = replace(self._package, specifier=f"=={version}")
        spec = replace(self._dependent.cell.spec, axis_packages=(package,))
        return _installable(self._side(spec, version, None), "the release")

    def with_older_pytests(self, release: Side) -> Iterator[Side]:
        """Yield the release's side with each earlier major version of pytest that it admits."""
        if "pytest" not in release.lock.pins or self._upstream.name == "pytest":
            return
        for major in range(Version(release.lock.pins["pytest"]).major, _OLDEST_PYTEST, -1):
            spec = replace(release.spec, constraints=(*release.spec.constraints, f"pytest<{major}"))
            lock = self._resolve(spec, release.lock)
            if lock.conflict:
                return
            yield replace(release, spec=spec, lock=lock)

    def tree(self, release: Side) -> Side:
        """Lock the side of the working tree, with the release's pins wherever they still fit."""
        upstream = self._upstream
        present = {wheel.name for wheel in self._dependent.wheels}
        companions = [
            f"{name} @ {address}"
            for name, address in upstream.companions.items()
            if name not in present
        ]
        spec = replace(
            release.spec,
            axis_packages=(replace(self._package, url=upstream.tree_wheel),),
            requirements=(*release.spec.requirements, *companions),
            force=(),
        )
        side = self._side(spec, upstream.tree_version, release.lock)
        if side.forced_past and not side.lock.conflict:
            side = self._with_lost_extras(side, release.lock)
        return _installable(side, "the tree")

    def is_required(self) -> bool:
        """Return whether the dependent's tests would have the user's project at all."""
        if self._dependent.asked:
            return True
        lock = self._resolver.resolve(self._dependent.cell.spec)
        return bool(lock.conflict) or self._upstream.name in lock.pins | lock.urls

    def moves(self, release: Lock, tree: Lock) -> dict[str, Move]:
        """Return the packages, other than the user's, in which two locks differ."""
        before = release.pins | dict.fromkeys(release.urls, _NOT_A_RELEASE)
        after = tree.pins | dict.fromkeys(tree.urls, _NOT_A_RELEASE)
        return {
            name: Move(before.get(name), after.get(name))
            for name in sorted({*before, *after} - {self._upstream.name})
            if before.get(name) != after.get(name)
        }

    def _side(self, spec: EnvironmentSpec, version: str, like: Lock | None) -> Side:
        """Lock a side, and force its version only if something stands against it."""
        forcing = replace(spec, force=(self._upstream.name,))
        if caps := self._own_caps(version):
            return Side(forcing, self._resolve(forcing, like), f"its requirement {caps}")
        plain = Side(spec, self._resolve(spec, like))
        moved = self.moves(like, plain.lock) if like else {}
        if not plain.lock.conflict and not moved:
            return plain
        # Another package may have the cap. The resolver then gives up, or swaps that package.
        lock = self._resolve(forcing, like)
        if plain.lock.conflict:
            return Side(forcing, lock, f"a cap ({plain.lock.conflict})")
        if like and not lock.conflict:
            swapped = [name for name, move in moved.items() if move.release and move.tree]
            if held := [name for name in swapped if lock.pins.get(name) == like.pins.get(name)]:
                return Side(forcing, lock, f"a cap in {abbreviate(held, limit=3)}")
        return plain

    def _own_caps(self, version: str) -> str:
        """Return the dependent's own requirements that rule this version out."""
        caps = []
        for requirement in [*self._dependent.asked, *self._dependent.constraints]:
            if requirement.url:
                caps.append(f"{requirement.name} @ {requirement.url}")
            elif not requirement.specifier.contains(version, prereleases=True):
                caps.append(f"{requirement.name}{requirement.specifier}")
        return " and ".join(dict.fromkeys(caps))

    def _with_lost_extras(self, side: Side, release: Lock) -> Side:
        """Turn on the extras that other packages ask for, which forcing a version drops.

        Such an extra is known by its packages, which only the release's side has.
        """
        lost = release.pins.keys() - side.lock.pins.keys()
        (package,) = side.spec.axis_packages
        extras = set(package.extras)
        for extra, lines in self._upstream.tree_extras.items():
            names = set(map(requirement_name, lines))
            if names & lost and names <= release.pins.keys():
                extras.add(extra)
        if extras == set(package.extras):
            return side
        spec = replace(side.spec, axis_packages=(replace(package, extras=tuple(sorted(extras))),))
        return replace(side, spec=spec, lock=self._resolve(spec, release))

    def _resolve(self, spec: EnvironmentSpec, like: Lock | None) -> Lock:
        if like is None:
            return self._resolver.resolve(spec)
        return self._resolver.resolve(spec, prefer=like.pins, commits=like.urls)


def _installable(side: Side, with_what: str) -> Side:
    if side.lock.conflict:
        raise NoVerdictError(f"it cannot be installed with {with_what}: {side.lock.conflict}")
    return side
