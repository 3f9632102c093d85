"""The files that a cell's tests need when compatmatrix is not there to run them."""

import itertools
import os
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from glob import glob
from pathlib import Path

import msgspec

import compatmatrix
from compatmatrix.builds.sources import TooManyFilesError
from compatmatrix.errors import UsageError
from compatmatrix.execute.cell_sources import PYTEST_FILES
from compatmatrix.execute.launch import plugin_files
from compatmatrix.exports.export import ExportedCell
from compatmatrix.shared.test_ids import TestId

PLUGIN = "compatmatrix.testing.plugin"
_IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+\.*(\w+)|import[ \t]+([\w., \t]+))", re.MULTILINE)
_USES_PLUGIN = re.compile(rb"(?:import|from)\s+compatmatrix\b|mark\.known_bug")
# Options of pytest and pytest-cov whose value may be a path, and is not one that a run needs.
_NAMES_NO_INPUT = re.compile(
    r"(-[km]|--(cov|ignore|deselect|rootdir|confcutdir|basetemp|junit-?xml|log-file))$"
)
_PYTEST_SETTINGS = re.compile(rb"^\[(tool[.:])?pytest", re.MULTILINE)


def suite_files(exported: ExportedCell) -> list[Path]:
    """Return every file that a cell's tests need, but for the project, which is installed.

    These are the tests, `inputs`, what `setup` and `pytest-args` name, pytest's own files, and the
    modules of the folder that any of them import. For `commands`, it is the whole folder.
    """
    root = exported.config.root
    cell = exported.cell
    paths = [TestId.parse(test).path for test in cell.tests or ["."]]
    tests = [Path(os.path.normpath(root / path)) for path in paths]
    installed = project_modules(exported)

    named: list[Path] = []
    for pattern in exported.config.matrices[cell.matrix].inputs:
        named += map(Path, glob(str(root / pattern), recursive=True))
    if cell.commands:  # They may read anything.
        named.append(root)
    for command in (*cell.setup, *cell.commands):
        named += [root / word for word in command if os.path.isfile(root / word)]
    named += _named_in_arguments(cell.pytest_args, root, installed)
    found = set(files_in(exported, [*tests, *named]))

    above_tests = {root}
    for test in tests:
        above_tests.update(folder for folder in test.parents if folder.is_relative_to(root))
    for folder in above_tests:
        found.update(_pytest_files_in(folder))

    on_path = [root / entry for entry in cell.env.get("PYTHONPATH", "").split(os.pathsep) if entry]
    import_folders = {*above_tests, root / "src", *on_path}
    return sorted(_with_imported(exported, found, import_folders, installed))


def _pytest_files_in(folder: Path) -> Iterator[Path]:
    """Yield a folder's conftest.py and __init__.py, and the files that hold pytest's settings."""
    for name in [*PYTEST_FILES, "__init__.py"]:
        path = folder / name
        if path.is_file() and (path.suffix == ".py" or _PYTEST_SETTINGS.search(path.read_bytes())):
            yield path


def _with_imported(
    exported: ExportedCell, files: set[Path], folders: set[Path], installed: set[str]
) -> set[Path]:
    """Return the files, and all that they import from `folders` or from beside themselves."""
    found = set(files)
    waiting = list(files)
    while waiting:
        path = waiting.pop()
        candidates = []
        for name in set(_imports(path)) - installed:
            for folder in {*folders, path.parent}:
                candidates += [folder / name, folder / f"{name}.py"]
        new = set(files_in(exported, filter(Path.exists, candidates))) - found
        found |= new
        waiting += new
    return found


def _named_in_arguments(words: Sequence[str], root: Path, installed: set[str]) -> Iterator[Path]:
    """Yield the further tests, settings files and local plugins among pytest's arguments."""
    for before, word in itertools.pairwise(["", *words]):
        if word.startswith("-"):
            option, _, value = word.partition("=")
        else:
            option = before
            value = word
        name = TestId.parse(value).path
        if option == "-p":
            name = name.split(".")[0]
        if not name or name in installed or os.path.isabs(name) or _NAMES_NO_INPUT.match(option):
            continue
        names = [name, f"{name}.py"] if option == "-p" else [name]
        yield from (root / name for name in names if os.path.exists(root / name))


def files_in(exported: ExportedCell, paths: Iterable[Path]) -> Iterator[Path]:
    """Yield the files at and below the paths, less hidden ones, where tools keep credentials."""
    for path in paths:
        top = Path(os.path.normpath(path))
        try:
            files = map(Path, exported.engine.scanner.scan(top).stamps)
        except TooManyFilesError as error:
            raise UsageError(f"{error}; name the tests more narrowly") from None
        for file in files:
            if not any(part.startswith(".") for part in file.relative_to(top).parts):
                yield file


def project_modules(exported: ExportedCell) -> set[str]:
    """Return the top-level names that the local packages install."""
    names = set()
    for wheel in exported.wheels():
        with zipfile.ZipFile(wheel.path) as archive:
            names |= {re.split(r"[/.]", name)[0] for name in archive.namelist()}
    return names


def needs_plugin(exported: ExportedCell, files: Iterable[Path]) -> bool:
    sources = (path.read_bytes() for path in files if path.suffix == ".py")
    applies_bugs = exported.cell.has_pytest and bool(exported.config.bugs)
    return applies_bugs or any(map(_USES_PLUGIN.search, sources))


def plugin() -> dict[str, bytes]:
    """Return the files of `compatmatrix.testing`, by their paths from a folder on `sys.path`."""
    top = Path(compatmatrix.__file__).parents[1]
    return {path.relative_to(top).as_posix(): path.read_bytes() for path in plugin_files()}


def plugin_settings(exported: ExportedCell) -> bytes:
    """Return the plugin's settings file.

    It has no cell id, so the plugin itself turns known bugs into expected failures.
    """
    bugs = exported.config.bugs
    settings = {
        "root": ".",
        "axes": exported.cell.axes,
        "variables": exported.cell.variables,
        "aliases": exported.config.aliases,
        "bugs": [{"id": name, **msgspec.structs.asdict(bug)} for name, bug in bugs.items()],
        "audit": False,
        "exported": True,
    }
    return msgspec.json.format(msgspec.json.encode(settings)) + b"\n"


def _imports(path: Path) -> Iterator[str]:
    """Yield the top-level names that a file imports."""
    if path.suffix != ".py":
        return
    for single, several in _IMPORT.findall(path.read_bytes()):
        yield from re.findall(r"(?:^|,)\s*(\w+)", (single or several).decode())
