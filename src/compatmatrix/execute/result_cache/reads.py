"""The log of what a cell's processes use. The other end is `testing._reads`."""

import contextlib
import os
import threading
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from compatmatrix import testing
from compatmatrix.execute.launch import Launch
from compatmatrix.files import digest, write_whole
from compatmatrix.testing._reads import ABSENT, stamp

WRITES = ("replace", "change")
_ABOUT_A_PATH = ("read", "look", "list", "name", "link", *WRITES)
_SETTINGS_FOLDERS = (".", "AppData", "Library")


class Record(NamedTuple):
    """`testing._reads` lists the kinds."""

    kind: str
    subject: str
    state: str = ""
    author: str = ""
    """The installed package that acted. It is empty for the tests and the project."""


class Watch:
    """One cell's log. Make it before the cell starts any process."""

    def __init__(self, launch: Launch) -> None:
        self.launch = launch
        self._path = launch.temp / "reads"
        contents = launch.environment.contents
        self._own_modules = {n for w in launch.recipe.wheels for n in contents.modules(w.name)}
        startup = _startup_folder(launch.shim.parent)
        temp = Path(launch.env["COMPATMATRIX_CELL_TMP"])
        folders = (launch.shim, startup, launch.environment.venv, launch.temp, temp, launch.folder)
        self.private = (*map(str, folders), *launch.artifact_paths.values())
        """The folders that are the cell's own, or whose content is in the key."""
        job = launch.job
        self.arguments = _paths_in([*job.cell.pytest_args, *job.pytest_args], launch.root)
        named = self.arguments | _paths_in(list(job.env.values()), launch.root)
        self._named = [Record("name", path, stamp(path)) for path in named if os.path.isfile(path)]
        self._path.touch()
        self._path.with_suffix(".private").write_bytes(os.fsencode("\0".join(self.private)))
        launch.env["COMPATMATRIX_READS"] = str(self._path)
        launch.env["COMPATMATRIX_READS_SESSION"] = "1"
        launch.env["PYTHONPATH"] = f"{startup}{os.pathsep}{launch.env['PYTHONPATH']}"
        launch.plugins.append("compatmatrix.testing._reads_plugin")

    def records(self) -> list[Record] | None:
        """Return the records so far, oldest first, or None if a process could not write one."""
        try:
            fields = os.fsdecode(self._path.read_bytes()).split("\0")
        except (FileNotFoundError, UnicodeDecodeError):
            return None
        starts = range(0, len(fields) - 4, 4)
        return [*self._named, *(self._record(*fields[n : n + 4]) for n in starts)]

    def _record(self, kind: str, subject: str, state: str, author: str) -> Record:
        if kind in _ABOUT_A_PATH:
            subject = _normalised(subject)
        return Record(kind, subject, state, "" if author in self._own_modules else author)

    def new_settings(self) -> set[str]:
        """Return what installed packages have created in hidden folders of home or the project."""
        tops = [self.launch.root, Path(self.launch.env.get("HOME") or Path.home())]
        prefixes = tuple(os.path.join(top, name) for top in tops for name in _SETTINGS_FOLDERS)
        return {
            record.subject
            for record in self.records() or ()
            if record.kind in WRITES and record.state == ABSENT and record.author
            if record.subject.startswith(prefixes)
        }


class NewSettings:
    """The files that packages made for themselves during one command, such as Keras's keras.json.

    One cell may find a file absent which another, still running, then creates.
    """

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._running: list[Watch] = []
        self._paths: set[str] = set()

    @contextlib.contextmanager
    def following(self, watch: Watch) -> Iterator[None]:
        with self._lock:
            self._running.append(watch)
        try:
            yield
        finally:
            with self._lock:
                self._running.remove(watch)
                self._paths |= watch.new_settings()

    def __contains__(self, path: object) -> bool:
        with self._lock:
            if path not in self._paths:
                self._paths.update(*(watch.new_settings() for watch in self._running))
            return path in self._paths


def _normalised(path: str) -> str:
    """`link/..` is the parent of the link's target, which `normpath` does not know."""
    before, dots, after = path.rpartition(f"{os.sep}..{os.sep}")
    if dots:
        path = os.path.join(os.path.realpath(before + dots), after)
    return os.path.realpath(path) if path.endswith(f"{os.sep}..") else os.path.normpath(path)


def _paths_in(words: list[str], root: Path) -> set[str]:
    """Return the existing paths among arguments or values, as in `--model=x.onnx` or `a:b`."""
    parts = {part for word in words for part in (word, word.partition("=")[2])}
    parts |= {piece for part in parts for piece in part.split(os.pathsep)}
    paths = (os.path.join(root, part) for part in parts if part)
    return {_normalised(path) for path in paths if os.path.exists(path)}


def _startup_folder(parent: Path) -> Path:
    """Return a folder for PYTHONPATH, from which each Python process starts the log."""
    package = Path(testing.__file__).parent
    files = {
        "reads.py": (package / "_reads.py").read_bytes(),
        "sitecustomize.py": (package / "_startup.py").read_bytes(),
    }
    folder = parent / digest(files)
    for name, content in files.items():
        if not (folder / name).exists():
            write_whole(folder / name, content)
    return folder
