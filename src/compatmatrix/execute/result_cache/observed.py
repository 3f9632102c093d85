"""The files and folders that a pass was seen to depend on, beyond the sources in its key."""

import functools
import hashlib
import os
from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from compatmatrix.builds.sources import Sources
from compatmatrix.execute.result_cache.doubts import DoubtError
from compatmatrix.execute.result_cache.reads import WRITES, Record, Watch
from compatmatrix.execute.result_cache.writes import Writes
from compatmatrix.files import digest, relative_path
from compatmatrix.history.store import STATE_FOLDER
from compatmatrix.testing._reads import ABSENT, FOLDER, SPECIAL, stamp

_HASHED_BYTES = 256 * 2**20
"""For one cell. Further files are known by their size and times alone."""
_USES = ("read", "look", "list", "name")
_MODULE_SUFFIXES = (".py", ".pyc", ".so", ".pyd", "-info")
_SEARCHERS = ("importlib", "importlib_metadata", "pkg_resources", "_pytest", "compatmatrix")
"""These list a folder to find modules, tests or distributions in it."""

View = Literal["metadata", "modules", "names", "sizes"]
"""How much of a folder's listing counts."""


class PathState(msgspec.Struct, frozen=True, array_like=True):
    stamp: str
    link: bytes
    content: str
    """A file's hash, by which a fresh copy of it is recognised. It may be empty."""


class Observed(msgspec.Struct, frozen=True):
    paths: dict[bytes, PathState]
    listings: list[tuple[bytes, View, str]]

    def changes(self, not_sources: Iterable[Path]) -> list[str]:
        """Return the paths that are no longer as the pass found them."""
        lister = _Lister(not_sources)
        changed = [path for path, state in self.paths.items() if not _holds(path, state)]
        changed += [
            path
            for path, view, listing in self.listings
            if lister.fingerprint(os.fsdecode(path), view) != listing
        ]
        return list(map(os.fsdecode, changed))


class Observer:
    """Turns a cell's log into what must stay the same for its pass to hold."""

    def __init__(
        self,
        watch: Watch,
        sources: Sources,
        writes: Writes,
        not_sources: Collection[Path],
    ) -> None:
        launch = watch.launch
        self._sources = sources
        self._writes = writes
        self._root = launch.root
        self._arguments = watch.arguments
        self._private = tuple(os.path.join(folder, "") for folder in watch.private)
        self._above_private = _parents(watch.private)
        tests = [os.path.normpath(self._root / test) for test in launch.job.cell.tests]
        self._above_tests = _parents([str(self._root), *tests, *self._arguments])
        self._not_sources = set(map(str, not_sources))
        self._lister = _Lister(not_sources)
        self._histories: dict[str, list[Record]] = defaultdict(list)
        self._hashed_bytes = 0
        self._stamp = functools.cache(stamp)
        """Each path is stored with the stamp that was checked, however late it is hashed."""

    def observe(self, records: Sequence[Record]) -> Observed:
        """Raise DoubtError if a path is not as the cell saw it, or if its use was not all seen."""
        for record in records:
            if record.kind in (*_USES, *WRITES, "link") and self._counts(record):
                self._histories[record.subject].append(record)
        paths = set()
        listings = set()
        for path, history in self._histories.items():
            if any(record.kind in WRITES for record in history):
                self._check_output(path)
                paths.add(os.path.dirname(path))
            for record in self._evidence(path, history):
                paths.add(path)
                if record.kind == "list":
                    listings.add((path, self._view(record)))
        return Observed(
            {os.fsencode(path): self._state(path) for path in sorted(paths)},
            [(os.fsencode(p), view, self._lister.fingerprint(p, view)) for p, view in listings],
        )

    def _counts(self, record: Record) -> bool:
        path = record.subject
        if path in self._sources.stamps or os.path.join(path, "").startswith(self._private):
            return False
        if record.kind == "look" and path in self._above_private:
            return False
        if path in self._not_sources and (record.kind == "name" or record.author == "_pytest"):
            return False
        if record.author != "_pytest":
            return True
        # On its way to the tests, pytest lists the folders above them and looks at all it meets.
        # It opens whatever matters.
        if record.kind == "list":
            return path not in self._above_tests or path in self._arguments
        return record.kind not in ("look", "name") or record.state == ABSENT

    def _check_output(self, path: str) -> None:
        is_asked_for = path in self._arguments and path not in self._not_sources
        if os.path.isfile(path) and (is_asked_for or self._sources.would_hold(path)):
            raise DoubtError(f"it wrote {self._shown(path)}, which a cached pass would not do")

    def _evidence(self, path: str, history: list[Record]) -> list[Record]:
        """Return the records that show what the cell found at a path, having checked them."""
        if any(record.kind in WRITES for record in history):
            history = [record for record in history if record.kind != "name"]
        now = self._stamp(path)
        found = _before_own_content(history, now)
        if not any(record.kind not in WRITES for record in found):
            return []
        for record in found:
            self._check_visible(record)
            if not (self._still_holds(record, now) or self._is_new_setting(path, history)):
                raise DoubtError(f"{self._shown(path)} changed while the cell ran")
        return found

    def _check_visible(self, record: Record) -> None:
        path = record.subject
        if record.kind == "read" and record.state == SPECIAL:
            raise DoubtError(f"it read {self._shown(path)}, which is a pipe or a device")
        # What is reached through a folder's descriptor, or a link to it, is logged by another name.
        is_way_in = record.kind in ("read", "link") and record.state == FOLDER
        if is_way_in and path not in self._sources.folders:
            how = "opened" if record.kind == "read" else "made a link to"
            raise DoubtError(f"it {how} the folder {self._shown(path)}, which is not in `inputs`")

    def _still_holds(self, record: Record, now: str) -> bool:
        if record.kind != "list":
            return record.state == now
        folder = record.subject
        view = self._view(record)
        seen = self._lister.filtered(folder, record.state.split("/"), view)
        present = self._lister.names(folder, view)
        gone = [os.path.join(folder, name) for name in seen - present]
        return present <= seen and all(map(self._was_made_here, gone))

    def _was_made_here(self, path: str) -> bool:
        history = self._histories.get(path, ())
        return any(record.kind in WRITES and record.state == ABSENT for record in history)

    def _is_new_setting(self, path: str, history: list[Record]) -> bool:
        """Return whether a package made this for itself, and the cell did no more with it."""
        if not all(record.author for record in history):
            return False
        rewrote = history[0].state != ABSENT and any(r.kind in WRITES for r in history)
        return not rewrote and self._writes.is_new_setting(path)

    def _view(self, record: Record) -> View:
        if record.subject in self._sources.folders:
            # Its modules and tests are in the key already.
            return "metadata" if record.author in _SEARCHERS else "names"
        return "modules" if record.author == "importlib" else "sizes"

    def _state(self, path: str) -> PathState:
        now = self._stamp(path)
        content = ""
        size = now.partition(" ")[0]
        if size.isdigit() and self._hashed_bytes + int(size) <= _HASHED_BYTES:
            self._hashed_bytes += int(size)
            content = _content(path, now)
        return PathState(now, _link(path), content if stamp(path) == now else "")

    def _shown(self, path: str) -> str:
        return relative_path(path, self._root) if Path(path).is_relative_to(self._root) else path


class _Lister:
    """Lists folders without what compatmatrix and Python themselves put there."""

    def __init__(self, not_sources: Iterable[Path]) -> None:
        paths = list(map(str, not_sources))
        self._ours: dict[str, set[str]] = defaultdict(set)
        """Names, by their folder."""
        for folder, name in map(os.path.split, {*paths, *_parents(paths)}):
            self._ours[folder].add(name)

    def filtered(self, folder: str, names: Iterable[str], view: View) -> set[str]:
        kept = set(names) - {"", "__pycache__", STATE_FOLDER}
        if view == "metadata":
            kept = {name for name in kept if name.endswith("-info")}
        elif view == "modules":
            kept = {name for name in kept if name.endswith(_MODULE_SUFFIXES) or "." not in name}
        return kept - self._ours[folder]

    def names(self, folder: str, view: View) -> set[str]:
        try:
            return self.filtered(folder, os.listdir(folder), view)
        except OSError:
            return set()

    def fingerprint(self, folder: str, view: View) -> str:
        names = sorted(self.names(folder, view))
        # `os.scandir` gives each entry's kind and size, with no call that could be logged.
        sized = names if view == "sizes" else []
        sizes = [stamp(os.path.join(folder, name)).partition(" ")[0] for name in sized]
        return digest(list(map(os.fsencode, names)), sizes)


def _before_own_content(history: list[Record], now: str) -> list[Record]:
    """Return a path's records up to where it held only what the cell had put there."""
    for number, record in enumerate(history):
        if record.kind == "change" and record.state == ABSENT:
            # Had the file been there, the cell would have added to it, and read that too.
            is_used_later = any(later.kind not in WRITES for later in history[number:])
            return [*history[:number], record._replace(kind="look" if is_used_later else "change")]
        took_effect = record.state == ABSENT or record.state not in (FOLDER, now)
        if record.kind == "replace" and took_effect:
            return history[:number]
    return history


def _parents(paths: Iterable[str]) -> set[str]:
    folders = {os.path.dirname(path) for path in paths}
    return folders | {str(parent) for folder in folders for parent in Path(folder).parents}


def _holds(name: bytes, state: PathState) -> bool:
    path = os.fsdecode(name)
    if _link(path) != state.link:
        return False
    now = stamp(path)
    has_same_size = now.partition(" ")[0] == state.stamp.partition(" ")[0]
    if now != state.stamp and has_same_size and state.content:
        return _content(path, now) == state.content
    return now == state.stamp


def _link(path: str) -> bytes:
    return os.fsencode(os.readlink(path)) if os.path.islink(path) else b""


@functools.lru_cache(maxsize=4096)
def _content(path: str, its_stamp: str) -> str:
    """Every cell loads the same large libraries, so a file is hashed once for each stamp."""
    try:
        with open(path, "rb") as file:
            mode = os.fstat(file.fileno()).st_mode
            return f"{hashlib.file_digest(file, 'sha256').hexdigest()} {mode:o}"
    except OSError:
        return ""
