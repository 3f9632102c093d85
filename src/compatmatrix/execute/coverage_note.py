"""Writes the note on a cell's coverage data, while the files that it measured are still there."""

import os
import time
from pathlib import Path

import msgspec

from compatmatrix.execute.launch import Launch
from compatmatrix.files import relative_path, write_whole
from compatmatrix.history.coverage_data import (
    CoverageNote,
    MeasuredFile,
    data_files,
    measured_names,
    source_digest,
)
from compatmatrix.history.store import COVERAGE_NOTE
from compatmatrix.shared.test_ids import TestId


def write_note(launch: Launch, settings: str | None, started_ns: int) -> None:
    """`settings` is the file that `--cov-config` named, and `started_ns` when the tests began."""
    places = _Places(launch, started_ns)
    digests = []
    files: dict[str, MeasuredFile] = {}
    for digest, data in data_files(launch.folder).items():
        names = measured_names(data)
        if names is not None:  # A process that was killed may have left half a file.
            digests.append(digest)
            files |= {name: places.describe(name) for name in names if name not in files}
    if settings:
        settings = Path(relative_path(settings, launch.root)).as_posix()
    note = msgspec.json.encode(CoverageNote(digests, settings, files, places.installed))
    if launch.redact.finds_any(note):  # It would be removed, and with it all sign of the data.
        note = msgspec.json.encode(CoverageNote())
    write_whole(launch.folder / COVERAGE_NOTE, note)


class _Places:
    """Tells the files of the user's wheels and of the checkout from all others."""

    def __init__(self, launch: Launch, started_ns: int) -> None:
        self._root = launch.root.resolve()
        self._started_ns = started_ns
        contents = launch.environment.contents
        self._site = Path(contents.site).resolve()
        self._ours = [launch.environment.folder.resolve(), launch.temp]
        wheels = launch.recipe.wheels
        named = [wheel.local.path for wheel in wheels]
        named += [TestId.parse(test).path for test in launch.job.cell.tests]
        self._checkout = [self._root, *((self._root / name).resolve() for name in named)]
        self._packages = {name for wheel in wheels for name in contents.modules(wheel.name)}
        self.installed: dict[str, str] = {}
        for wheel in wheels:
            for file in contents.files.get(wheel.name, ()):
                if file.path.endswith(".py"):
                    self._add_installed(file.path)

    def describe(self, name: str) -> MeasuredFile:
        path = Path(os.path.realpath(self._root / name))  # `relative_files` gives relative names.
        if path.is_relative_to(self._site):
            return self._in_site_packages(path.relative_to(self._site))
        is_ours = any(map(path.is_relative_to, self._ours))
        if is_ours or not any(map(path.is_relative_to, self._checkout)):
            return MeasuredFile("elsewhere", path.name)
        relative = Path(relative_path(path, self._root)).as_posix()
        if not path.is_file():  # A test made it, and removed it again.
            return MeasuredFile("elsewhere", relative)
        if self._started_ns < path.stat().st_mtime_ns <= time.time_ns():
            return MeasuredFile("checkout", relative)
        return MeasuredFile("checkout", relative, source_digest(path.read_bytes()))

    def _in_site_packages(self, path: Path) -> MeasuredFile:
        name = path.as_posix()
        if path.suffix != ".py" and path.parts[0] in self._packages:
            self._add_installed(name)  # A plugin measures it, as one does Django's templates.
        return MeasuredFile("installed" if name in self.installed else "elsewhere", name)

    def _add_installed(self, name: str) -> None:
        if (self._site / name).is_file():
            self.installed[name] = source_digest((self._site / name).read_bytes())
