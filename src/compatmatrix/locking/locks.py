"""The lock files: `locks/MATRIX/PLATFORM/NAME.txt`, or `NAME.conflict` where nothing resolves."""

import contextlib
import difflib
from collections.abc import Collection, Iterable
from pathlib import Path

import msgspec

from compatmatrix.errors import NoVerdictError, UsageError
from compatmatrix.files import read_text, relative_path, write_whole
from compatmatrix.locking.lockfile import Lock, parse_lock, pin_changes
from compatmatrix.locking.resolver import Resolver
from compatmatrix.once import Once
from compatmatrix.plan.cells import Cell
from compatmatrix.shared.conditions import holds

_SUFFIXES = (".txt", ".conflict")


class Upgrade(msgspec.Struct, frozen=True):
    packages: frozenset[str] = frozenset()
    """Empty for all of them."""

    def covers(self, dist: str) -> bool:
        return not self.packages or dist in self.packages


class Change(msgspec.Struct, frozen=True):
    name: str
    path: str
    new: Lock
    old: Lock | None
    """What it started from: its earlier self, or its twin of another platform."""

    @property
    def broke(self) -> bool:
        return bool(self.new.conflict and self.old and not self.old.conflict)

    def describe(self) -> str:
        old, new = self.old, self.new
        if new.conflict:
            return f"{'no longer resolves' if self.broke else 'conflict'}: {new.conflict}"
        if old is None or old.conflict:
            return f"{'resolves now' if old else 'new'}, {len(new.lines())} packages"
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
        """This platform's lock, up to date or not."""
        return _read(self.folder(cell.matrix), cell.lock_name)

    def nearest(self, cell: Cell) -> Lock | None:
        """This platform's lock, else another's."""
        others = sorted(self.folder(cell.matrix).parent.glob("*/"))
        locks = (_read(folder, cell.lock_name) for folder in others)
        return self.stored(cell) or next(filter(None, locks), None)

    def current(self, cell: Cell) -> Lock | None:
        """None if it is missing or out of date. Resolves nothing."""
        key = ("current", cell.matrix, cell.lock_name, cell.spec)
        return self._once.get(key, lambda: self._current(cell))

    def require(self, cells: Iterable[Cell]) -> None:
        """Raises unless every lock is there and up to date."""
        stale = []
        for cell in cells:
            # A project that does not build is that cell's error, and is reported as such.
            with contextlib.suppress(NoVerdictError):
                stale += [] if self.current(cell) else [cell.lock_name]
        if names := list(dict.fromkeys(stale)):
            listing = "".join(f"\n  {name}" for name in names[:10]) + "\n  ..." * (len(names) > 10)
            raise UsageError(
                "these locks are missing or out of date; run `compatmatrix lock` and commit the "
                f"result:{listing}"
            )

    def ensure(self, cell: Cell) -> Lock:
        """Resolves and writes the lock where that is needed."""
        return self._once.get((cell.matrix, cell.lock_name, cell.spec), lambda: self._ensure(cell))

    def unused(self, matrix: str, cells: Iterable[Cell]) -> list[Path]:
        """Our lock files that none of a matrix's cells uses."""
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
        upgrade = self.upgrade
        if upgrade is None and (lock := self.current(cell)):
            return lock
        old = self.nearest(cell)
        start = old or (self._predecessor(cell) if upgrade and upgrade.packages else None)
        if start is None or (cell.spec.as_of not in (start.as_of, "release")):
            start = Lock(python="", platform="")  # Whoever moves the cut-off wants its releases.

        def kept(pins: dict[str, str]) -> dict[str, str]:
            return {name: v for name, v in pins.items() if not (upgrade and upgrade.covers(name))}

        lock = self._resolver.resolve(cell.spec, kept(start.pins), bool(upgrade), kept(start.urls))
        if lock != old:
            stem = self.folder(cell.matrix) / cell.lock_name
            path, other = (Path(f"{stem}{s}") for s in _SUFFIXES[:: -1 if lock.conflict else 1])
            write_whole(path, lock.text())
            other.unlink(missing_ok=True)
            self.changes.append(Change(cell.lock_name, relative_path(path), lock, old))
        return lock

    def _predecessor(self, cell: Cell) -> Lock | None:
        """A new release makes a new cell, whose other pins should be those of its neighbour."""
        folder = self.folder(cell.matrix)
        names: Collection[str] = [path.stem for path in _files(folder) if path.suffix == ".txt"]
        close = difflib.get_close_matches(cell.lock_name, names, n=1)
        return _read(folder, close[0]) if close else None


def _files(folder: Path) -> list[Path]:
    return sorted(path for path in folder.glob("*") if path.suffix in _SUFFIXES)


def _read(folder: Path, name: str) -> Lock | None:
    for path in filter(Path.is_file, (folder / f"{name}{suffix}" for suffix in _SUFFIXES)):
        return parse_lock(read_text(path), relative_path(path))
    return None
