"""The log of what a cell's processes use. The other end is `testing._reads`."""

import os
from collections.abc import Iterable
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
        startup = startup_folder(launch)
        temp = Path(launch.env["COMPATMATRIX_CELL_TMP"])
        folders = (*private_folders(launch), launch.temp, temp, launch.folder)
        self.private = (*map(str, folders), *launch.artifact_paths.values())
        """The folders that are the cell's own, or whose content is in the key."""
        job = launch.job
        self.arguments = _paths_in([*job.cell.pytest_args, *job.pytest_args], launch.root)
        named = self.arguments | _paths_in(list(job.env.values()), launch.root)
        self._named = [Record("name", path, stamp(path)) for path in named if os.path.isfile(path)]
        self._parsed: tuple[str, list[Record] | None] = "", None
        """The log's stamp when it was last read, and its records. It only ever grows."""
        begin_log(self._path, self.private)
        launch.env["COMPATMATRIX_READS"] = str(self._path)
        launch.env["COMPATMATRIX_READS_SESSION"] = "1"
        launch.env["PYTHONPATH"] = f"{startup}{os.pathsep}{launch.env['PYTHONPATH']}"
        launch.plugins.append("compatmatrix.testing._reads_plugin")

    def records(self) -> list[Record] | None:
        """Return the records so far, oldest first, or None if a process could not write one."""
        now = stamp(str(self._path))
        then, records = self._parsed
        if now != then:
            records = parse_log(self._path)
            self._parsed = now, records
        if records is None:
            return None
        own = self.launch.own_modules
        logged = [r._replace(author="") if r.author in own else r for r in records]
        return [*self._named, *logged]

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


def private_folders(launch: Launch) -> list[Path]:
    """Return the folders of our plugin and of the environment, whose content is in the key."""
    return [launch.shim, startup_folder(launch), launch.environment.venv]


def begin_log(path: Path, private: Iterable[str | Path]) -> None:
    """Make an empty log, which will hold nothing from the `private` folders."""
    path.touch()
    path.with_suffix(".private").write_bytes(b"\0".join(map(os.fsencode, private)))


def parse_log(path: Path) -> list[Record] | None:
    """Return a log's records, or None if a process could not write one."""
    try:
        fields = os.fsdecode(path.read_bytes()).split("\0")
    except (FileNotFoundError, UnicodeDecodeError):
        return None
    return [_record(*fields[n : n + 4]) for n in range(0, len(fields) - 4, 4)]


def add_to_log(path: Path, records: list[Record] | None) -> None:
    """Add a warm parent's records to a cell's log, less the first, which is the parent's start."""
    if records is None or not path.exists():
        path.unlink(missing_ok=True)
        return
    with path.open("ab") as log:
        log.writelines(os.fsencode("\0".join((*record, ""))) for record in records[1:])


def _record(kind: str, subject: str, state: str, author: str) -> Record:
    return Record(kind, _normalised(subject) if kind in _ABOUT_A_PATH else subject, state, author)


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


def startup_folder(launch: Launch) -> Path:
    """Return a folder for PYTHONPATH, from which each Python process starts the log."""
    package = Path(testing.__file__).parent
    files = {
        "reads.py": (package / "_reads.py").read_bytes(),
        "sitecustomize.py": (package / "_startup.py").read_bytes(),
    }
    folder = launch.shim.parent / digest(files)
    for name, content in files.items():
        if not (folder / name).exists():
            write_whole(folder / name, content)
    return folder
