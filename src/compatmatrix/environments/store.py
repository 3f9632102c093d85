"""Environments in the cache, shared by every cell and run with the same lock and interpreter.

    envs/KEY.lock              held to build, choose or remove a copy
    envs/KEY/COPY/venv/
    envs/KEY/COPY/ready        written last; a copy without it is rubble, or spoilt by a test
    envs/KEY/COPY/harvested    its time is when new bytecode was last looked for
    envs/KEY/COPY/leases/*     one held by each cell that is using the copy

A key has a second copy only while the first is in use and no longer fit.
"""

import contextlib
import os
import shutil
import threading
from collections.abc import Iterator
from pathlib import Path

import msgspec

from compatmatrix.cache import Cache, exclusive, live_leases
from compatmatrix.environments import install
from compatmatrix.environments.bytecode import Bytecode
from compatmatrix.environments.contents import Contents, take_stock
from compatmatrix.environments.recipe import Recipe
from compatmatrix.errors import NoVerdictError
from compatmatrix.files import write_whole


class _Ready(msgspec.Struct, frozen=True):
    locals: list[str]
    contents: Contents
    warnings: list[str] = []


class Environment:
    """One copy of an environment, as leased to one cell."""

    def __init__(self, folder: Path, ready: _Ready, alone: bool, private: bool) -> None:
        self.folder = folder
        self.private = private
        """It shares no file with the store or with uv's cache, and no other cell will get it."""
        self.venv = folder / "venv"
        self.contents = ready.contents
        self.warnings = ready.warnings
        """The ways in which it is not quite what the cell asked for."""
        self.python = install.python_in(self.venv)
        self._alone = alone
        self._visits = _count_visits(folder)

    def was_shared(self) -> bool:
        """Say whether another cell has had it at any time during this lease."""
        return not self._alone or _count_visits(self.folder) != self._visits


class EnvironmentStore:
    def __init__(self, root: Path, cache: Cache) -> None:
        self._root = root
        self._cache = cache
        self._failed: dict[str, NoVerdictError] = {}
        """Failed builds by key, so that cells which share one do not each wait for it to fail."""

    @contextlib.contextmanager
    def lease(self, recipe: Recipe, private: bool = False) -> Iterator[Environment]:
        """Lease a ready environment. A `private` one is new, and removed afterwards."""
        home = self._cache.path / "envs" / recipe.key
        self._cache.hold()
        with contextlib.ExitStack() as stack:
            with self._cache.exclusive(home.with_suffix(".lock")):
                found = None if private else self._reuse(recipe, home)
                folder, ready = found or self._build(recipe, home, private)
                alone = not in_use(folder)
                held = folder / "leases" / os.urandom(8).hex()
                if private:
                    stack.callback(shutil.rmtree, folder, ignore_errors=True)
                stack.enter_context(self._cache.exclusive(held))
                with (folder / "visits").open("ab") as visits:
                    visits.write(b".")
                environment = Environment(folder, ready, alone, private)
            yield environment

    def prepare(self, recipe: Recipe) -> None:
        """Build an environment ahead of its cell, if there is none."""
        home = self._cache.path / "envs" / recipe.key
        if not any(home.glob("*/ready")):
            self._cache.hold()
            with self._cache.exclusive(home.with_suffix(".lock")):
                if self._reuse(recipe, home) is None:
                    self._build(recipe, home, private=False)

    def settle(self, recipe: Recipe, environment: Environment) -> list[str] | None:
        """Return None if a cell left the environment as it was, else the paths known to differ."""
        contents = environment.contents
        changed = contents.changed()
        is_intact = not changed and not contents.touched()
        if environment.private:  # Nothing of it is kept, and nothing that is shared has suffered.
            return None if is_intact else changed
        if is_intact:
            self._bytecode(recipe, contents).harvest(environment.folder / "harvested")
            return None
        _retire(recipe, environment.folder, contents)
        return changed

    def _reuse(self, recipe: Recipe, home: Path) -> tuple[Path, _Ready] | None:
        """Return a copy with the recipe's local wheels, after updating an idle one if need be."""
        fit = self._fit_copies(recipe, home)
        for copy, ready in fit:
            if ready.locals == recipe.locals:
                if _count_visits(copy) < 3:  # Others may have compiled since it was built.
                    self._bytecode(recipe, ready.contents).seed()
                return copy, ready
        for copy, _ in fit:
            if not in_use(copy):
                (copy / "ready").unlink()
                return copy, self._finish(recipe, copy, private=False)
        return None

    def _fit_copies(self, recipe: Recipe, home: Path) -> list[tuple[Path, _Ready]]:
        """Return the copies that are whole and unchanged, and remove the others that are idle."""
        fit = []
        for copy in sorted(home.glob("*")):
            ready = _read_ready(copy)
            if ready and (ready.contents.touched() or ready.contents.changed()):
                _retire(recipe, copy, ready.contents)
            elif ready and ready.contents.site.startswith(str(copy)):  # A cache can be moved.
                # The runner that used it last may have died of a full disk.
                self._bytecode(recipe, ready.contents).harvest(copy / "harvested")
                fit.append((copy, ready))
                continue
            if not in_use(copy):
                _remove(copy)
        return fit

    def _build(self, recipe: Recipe, home: Path, private: bool) -> tuple[Path, _Ready]:
        if failure := self._failed.get(recipe.key):
            raise failure
        copy = home / os.urandom(3).hex()
        copy.mkdir(parents=True)
        (copy / "visits").touch()
        try:
            install.install_lock(recipe, copy / "venv", self._cache, private)
            return copy, self._finish(recipe, copy, private)
        except BaseException as error:
            shutil.rmtree(copy, ignore_errors=True)
            if isinstance(error, NoVerdictError):
                self._failed[recipe.key] = error
            raise

    def _finish(self, recipe: Recipe, copy: Path, private: bool) -> _Ready:
        """Install the local wheels, and mark the copy as ready for other cells unless private."""
        install.install_wheels(recipe.uv, recipe.wheels, copy / "venv")
        warnings = list(self._make_editable(recipe, copy / "venv"))
        contents = take_stock(install.site_packages(copy / "venv"))
        ready = _Ready(recipe.locals, contents, warnings)
        self._bytecode(recipe, contents).seed(link=not private)
        if not private:
            write_whole(copy / "ready", msgspec.msgpack.encode(ready))
        return ready

    def _bytecode(self, recipe: Recipe, contents: Contents) -> Bytecode:
        return Bytecode(self._cache.path, recipe.python, contents)

    def _make_editable(self, recipe: Recipe, venv: Path) -> Iterator[str]:
        """Yield a warning for each package that should be editable and cannot."""
        wheels = [wheel for wheel in recipe.wheels if wheel.local.editable]
        reasons = install.make_editable(recipe.uv, wheels, self._root, venv, self._cache)
        for name, why in reasons.items():
            if why:
                yield f"{name} could not be installed as editable ({why}), so its wheel was tested"


def in_use(copy: Path) -> bool:
    """Say whether a cell has a lease on the copy. The caller must hold the key's lock."""
    return live_leases(copy / "leases")


def remove_idle(home: Path, cancel: threading.Event) -> None:
    """Remove the copies of one key that no cell is using."""
    with exclusive(home.with_suffix(".lock"), cancel):
        for copy in home.glob("*"):
            if not in_use(copy):
                _remove(copy)
        with contextlib.suppress(OSError):
            home.rmdir()


def _count_visits(copy: Path) -> int:
    """Return how many leases the copy has had. Each adds one byte to a file."""
    return (copy / "visits").stat().st_size


def _read_ready(copy: Path) -> _Ready | None:
    try:
        return msgspec.msgpack.decode((copy / "ready").read_bytes(), type=_Ready)
    except (OSError, msgspec.DecodeError):
        return None


def _retire(recipe: Recipe, copy: Path, contents: Contents) -> None:
    """Keep a changed copy from being used again, and drop what it spoilt in uv's cache."""
    if spoilt := contents.edited_in_place() & set(recipe.lock.pins):
        recipe.uv.run(["cache", "clean", *sorted(spoilt)])
    (copy / "ready").unlink(missing_ok=True)


def _remove(copy: Path) -> None:
    (copy / "ready").unlink(missing_ok=True)
    shutil.rmtree(copy, ignore_errors=True)
