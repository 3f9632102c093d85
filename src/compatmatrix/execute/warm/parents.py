"""The warm parents of one run, or of a whole `watch`."""

import contextlib
import threading
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from compatmatrix.processes.memory import free_memory
from compatmatrix.warm.variables import TEMPORARY

if TYPE_CHECKING:
    from compatmatrix.execute.launch import Launch
    from compatmatrix.execute.warm.parent import Parent


class _Key(NamedTuple):
    """What cells must have in common to share a parent, apart from variables."""

    environment: tuple[object, ...]
    modules: tuple[str, ...]
    python_args: tuple[str, ...]
    folders: tuple[str | None, ...]
    """The temporary and cache folders that the matrix itself names."""


def _key(launch: "Launch") -> _Key:
    """No parent has the project's code, so only its metadata is in the key."""
    contents = launch.environment.contents
    names = [wheel.name.replace("-", "_") for wheel in launch.recipe.wheels]
    files = [file for n in names for file in Path(contents.site).glob(f"{n}-*/entry_points.txt")]
    environment = (launch.root, contents.site, *contents.entries, *map(Path.read_bytes, files))
    job = launch.job
    return _Key(environment, job.preload, job.cell.python_args, tuple(map(job.env.get, TEMPORARY)))


class Parents:
    """Several threads may use it at once. Leaving the `with` block ends every parent."""

    def __init__(self, lasting: bool = False) -> None:
        """`lasting` parents are kept when their cells have run, for the next run."""
        self.confirmed: set[Hashable] = set()
        """The red results that a plain start has given too."""
        self._lasting = lasting
        self._lock = threading.Lock()
        self._keys: dict[Parent, _Key] = {}
        """Each parent that cells may get, with the one that was used last at the end."""
        self._users: Counter[Parent] = Counter()
        self._mattering: dict[_Key, set[str]] = defaultdict(set)
        """The variables that are known to matter to the imports."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            for parent in list(self._keys):
                self._retire(parent)

    @contextlib.contextmanager
    def parent_for(self, launch: "Launch", env: Mapping[str, str]) -> Iterator["Parent"]:
        """Hold a parent that is ready for a process with those variables, or one that refuses."""
        key = _key(launch)
        while True:
            parent = self._take(key, launch, env)
            try:
                parent.wait_until_ready(launch)
                objections = [] if parent.refusal else parent.objections(env)
                if not objections:
                    yield parent
                    return
                with self._lock:
                    self._mattering[key].update(objections)
            finally:
                self._give_back(parent)

    def release(self, lock_name: str) -> None:
        """End the parents of a lock whose cells have all run, unless they are to last."""
        with self._lock:
            for parent in list(self._keys):
                if parent.lock_name == lock_name and not self._lasting:
                    self._retire(parent)

    def memory(self) -> int:
        """Return the bytes that the idle parents hold. A busy one shares its own with a cell."""
        with self._lock:
            return sum(parent.memory() for parent in self._idle())

    def _take(self, key: _Key, launch: "Launch", env: Mapping[str, str]) -> "Parent":
        from compatmatrix.execute.warm.parent import Parent  # Most runs preload nothing.

        with self._lock:
            self._retire_outdated(key, launch.job.cell.lock_name)
            parent = self._find(key, env)
            if parent is None:
                self._make_room()
                parent = Parent(launch, env)
            self._keys.pop(parent, None)
            self._keys[parent] = key
            self._users[parent] += 1
            return parent

    def _find(self, key: _Key, env: Mapping[str, str]) -> "Parent | None":
        for parent, its_key in self._keys.items():
            theirs = parent.cell_variables
            if its_key == key and all(theirs.get(n) == env.get(n) for n in self._mattering[key]):
                return parent
        return None

    def _give_back(self, parent: "Parent") -> None:
        with self._lock:
            self._users[parent] -= 1
            if not self._users[parent]:
                del self._users[parent]
                if parent.refusal or parent not in self._keys:
                    parent.close()

    def _retire_outdated(self, key: _Key, lock_name: str) -> None:
        for parent, its_key in list(self._keys.items()):
            if its_key == key:
                is_outdated = not parent.refusal and parent.is_outdated()
            else:  # A new copy of an environment takes the place of the old one.
                is_outdated = (
                    parent.lock_name == lock_name and its_key.environment != key.environment
                )
            if is_outdated:
                self._retire(parent)

    def _make_room(self) -> None:
        """End idle parents, oldest first, while they hold more than the machine has left."""
        while (idle := self._idle()) and sum(p.memory() for p in idle) > free_memory():
            self._retire(idle[0])

    def _idle(self) -> list["Parent"]:
        return [parent for parent in self._keys if not (self._users[parent] or parent.refusal)]

    def _retire(self, parent: "Parent") -> None:
        """Give a parent to no more cells, and end it once those that have it are done."""
        del self._keys[parent]
        if not self._users[parent]:
            parent.close()
