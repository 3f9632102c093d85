"""The lock files: `locks/MATRIX/PLATFORM/NAME.txt`, or `NAME.conflict` where nothing resolves."""

import contextlib
import difflib
from collections.abc import Iterable
from pathlib import Path

import msgspec

from compatmatrix.errors import NoVerdictError, UsageError
from compatmatrix.files import read_text, relative_path, write_whole
from compatmatrix.locking.lockfile import Lock, parse_lock, pin_changes
from compatmatrix.locking.resolver import Resolver
from compatmatrix.machine import other_platform
from compatmatrix.once import Once
from compatmatrix.plan.cells import Cell
from compatmatrix.shared.conditions import holds
from compatmatrix.words import abbreviate

_RESOLVED = ".txt"
_CONFLICT = ".conflict"
_SUFFIXES = (_RESOLVED, _CONFLICT)


class Upgrade(msgspec.Struct, frozen=True):
    packages: frozenset[str] = frozenset()
    """The packages that may move to a new release. If it is empty, all may."""

    def covers(self, dist: str) -> bool:
        return not self.packages or dist in self.packages


class Change(msgspec.Struct, frozen=True):
    """A lock file that was written."""

    name: str
    path: str
    new: Lock
    old: Lock | None
    """The cell's earlier lock, which may be that of another platform."""

    @property
    def broke(self) -> bool:
        if self.old is None or self.old.platform != self.new.platform:
            return False
        return bool(self.new.conflict and not self.old.conflict)

    def describe(self) -> str:
        old = self.old
        new = self.new
        if self.broke:
            return f"no longer resolves: {new.conflict}"
        if new.conflict:
            return f"conflict: {new.conflict}"
        if old is None:
            return f"new, {len(new.lines())} packages"
        if old.conflict:
            return f"resolves now, {len(new.lines())} packages"
        moved = ", ".join(pin_changes(old.pins | old.urls, new.pins | new.urls)) or "the same pins"
        return moved if old.platform == new.platform else f"from {old.platform}: {moved}"


class Locks:
    def __init__(self, path: Path, resolver: Resolver, upgrade: Upgrade | None = None) -> None:
        """`path` is the folder of all the locks. With `upgrade`, `ensure` takes in new releases."""
        self.path = path
        self.upgrade = upgrade
        self._resolver = resolver
        self._once = Once()
        self.changes: list[Change] = []

    def folder(self, matrix: str) -> Path:
        return self.path / matrix / self._resolver.platform

    def stored(self, cell: Cell) -> Lock | None:
        """Return this platform's lock, whether or not it is up to date."""
        return _read(self.folder(cell.matrix), cell.lock_name)

    def nearest(self, cell: Cell) -> Lock | None:
        """Return this platform's lock, or else another platform's."""
        if lock := self.stored(cell):
            return lock
        for folder in sorted(self.folder(cell.matrix).parent.glob("*/")):
            if lock := _read(folder, cell.lock_name):
                return lock
        return None

    def current(self, cell: Cell) -> Lock | None:
        """Return the lock, or None if it is missing or out of date. Nothing is resolved."""
        key = ("current", cell.matrix, cell.lock_name, cell.spec)
        return self._once.get(key, lambda: self._current(cell))

    def require(self, cells: Iterable[Cell]) -> None:
        """Raise a UsageError unless every lock is there and up to date."""
        stale = []
        for cell in cells:
            # A project that does not build is that cell's error, and is reported as such.
            with contextlib.suppress(NoVerdictError):
                if not self.current(cell):
                    stale.append(cell.lock_name)
        if stale:
            listing = abbreviate(dict.fromkeys(stale), limit=10, separator="\n  ")
            raise UsageError(
                "these locks are missing or out of date; run "
                f"`{lock_command(self._resolver.platform)}` and commit the result:\n  {listing}"
            )

    def ensure(self, cell: Cell) -> Lock:
        """Return the cell's lock, after resolving and writing it if that is needed."""
        return self._once.get((cell.matrix, cell.lock_name, cell.spec), lambda: self._ensure(cell))

    def unused(self, matrix: str, cells: Iterable[Cell]) -> list[Path]:
        """Return this platform's lock files that none of a matrix's cells uses."""
        names = {cell.lock_name for cell in cells}
        return [path for path in _files(self.folder(matrix)) if path.stem not in names]

    def _current(self, cell: Cell) -> Lock | None:
        lock = self.stored(cell)
        if lock is None or lock.inputs != self._resolver.lock_inputs(cell.spec, lock):
            return None
        # An edited or badly merged lock must not put another version under the cell's label.
        if lock.python != cell.spec.python or lock.pins.keys() & cell.spec.excludes:
            return None
        labels = [
            package.dist + package.specifier
            for package in cell.spec.axis_packages
            if not package.url
        ]
        return lock if lock.conflict or holds(labels, lock.pins) else None

    def _ensure(self, cell: Cell) -> Lock:
        if self.upgrade is None and (lock := self.current(cell)):
            return lock
        old = self.nearest(cell)
        start = self._starting_point(cell, old)
        lock = self._resolver.resolve(
            cell.spec,
            prefer=self._not_upgraded(start.pins) if start else {},
            commits=self._not_upgraded(start.urls) if start else {},
            refresh=self.upgrade is not None,
        )
        if lock != old:
            path = self._write(cell, lock)
            self.changes.append(Change(cell.lock_name, relative_path(path), lock, old))
        return lock

    def _starting_point(self, cell: Cell, old: Lock | None) -> Lock | None:
        """Return the lock whose pins a new resolution should keep where it can."""
        start = old
        if start is None and self.upgrade and self.upgrade.packages:
            start = self._predecessor(cell)
        if start and cell.spec.as_of not in (start.as_of, "release"):
            return None  # Whoever moves the cut-off wants its releases.
        choices = (cell.spec.resolution, cell.spec.prerelease)
        if start and (start.resolution, start.prerelease) != choices:
            return None  # Its pins were chosen by other rules.
        return start

    def _not_upgraded(self, pins: dict[str, str]) -> dict[str, str]:
        if self.upgrade is None:
            return dict(pins)
        return {name: pin for name, pin in pins.items() if not self.upgrade.covers(name)}

    def _predecessor(self, cell: Cell) -> Lock | None:
        """Return the resolved lock whose name is closest to the cell's.

        A new release makes a new cell, whose other pins should be those of its neighbour.
        """
        folder = self.folder(cell.matrix)
        names = [path.stem for path in _files(folder) if path.suffix == _RESOLVED]
        close = difflib.get_close_matches(cell.lock_name, names, n=1)
        return _read(folder, close[0]) if close else None

    def _write(self, cell: Cell, lock: Lock) -> Path:
        """Write the cell's lock, remove its file of the other kind, and return the path."""
        folder = self.folder(cell.matrix)
        resolved = folder / f"{cell.lock_name}{_RESOLVED}"
        conflict = folder / f"{cell.lock_name}{_CONFLICT}"
        path = conflict if lock.conflict else resolved
        outdated = resolved if lock.conflict else conflict
        write_whole(path, lock.text())
        outdated.unlink(missing_ok=True)
        return path


def lock_command(platform: str) -> str:
    """Return the command that writes a platform's locks from this machine."""
    option = f" --platform {platform}" if other_platform(platform) else ""
    return f"compatmatrix lock{option}"


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.suffix in _SUFFIXES)


def _read(folder: Path, name: str) -> Lock | None:
    for suffix in _SUFFIXES:
        path = folder / f"{name}{suffix}"
        if path.is_file():
            return parse_lock(read_text(path), relative_path(path))
    return None
