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

PLUGIN = "compatmatrix.testing.plugin"
_IMPORT = re.compile(rb"^[ \t]*(?:from[ \t]+\.*(\w+)|import[ \t]+([\w., \t]+))", re.MULTILINE)
_USES_PLUGIN = re.compile(rb"(?:import|from)\s+compatmatrix\b|mark\.known_bug")
# Options of pytest and pytest-cov whose value may be a path, and is not one that a run needs.
_NAMES_NO_INPUT = re.compile(
    r"(-[km]|--(cov|ignore|deselect|rootdir|confcutdir|basetemp|junit-?xml|log-file))$"
)
_PYTEST_SETTINGS = re.compile(rb"^\[(tool[.:])?pytest", re.MULTILINE)


def suite_files(exported: ExportedCell) -> list[Path]:
    """The tests, `inputs`, what `setup` and `pytest-args` name, pytest's own files, and the modules
    of the folder that any of them import. The project is not among them, since it is installed."""
    root, cell = exported.config.root, exported.cell
    tests = [Path(os.path.normpath(root / test.split("::")[0])) for test in cell.tests or ["."]]
    inputs = exported.config.matrices[cell.matrix].inputs
    named = [Path(path) for pattern in inputs for path in glob(str(root / pattern), recursive=True)]
    named += [root / w for words in cell.setup for w in words if os.path.isfile(root / w)]
    installed = project_modules(exported)
    named += _named_in_arguments(cell.pytest_args, root, installed)
    found = set(files_in(exported, [*tests, *named]))
    above = {root, *(p for t in tests for p in t.parents if p.is_relative_to(root))}
    found |= {
        path
        for folder in above
        for path in (folder / name for name in [*PYTEST_FILES, "__init__.py"])
        if path.is_file() and (path.suffix == ".py" or _PYTEST_SETTINGS.search(path.read_bytes()))
    }
    on_path = filter(None, cell.env.get("PYTHONPATH", "").split(os.pathsep))
    folders = {*above, root / "src", *(root / entry for entry in on_path)}
    waiting = list(found)
    while waiting:
        path = waiting.pop()
        for name in set(_imports(path)) - installed:
            places = [f / leaf for f in (*folders, path.parent) for leaf in (name, f"{name}.py")]
            new = set(files_in(exported, filter(Path.exists, places))) - found
            found |= new
            waiting += new
    return sorted(found)


def _named_in_arguments(words: Sequence[str], root: Path, installed: set[str]) -> Iterator[Path]:
    """Yield the further tests, settings files and local plugins among pytest's arguments."""
    for before, word in itertools.pairwise(["", *words]):
        option, value = before, word
        if word.startswith("-"):
            option, _, value = word.partition("=")
        name = value.split("::")[0]
        if option == "-p":
            name = name.split(".")[0]
        if not name or name in installed or os.path.isabs(name) or _NAMES_NO_INPUT.match(option):
            continue
        names = [name, f"{name}.py"] if option == "-p" else [name]
        yield from (root / name for name in names if os.path.exists(root / name))


def files_in(exported: ExportedCell, paths: Iterable[Path]) -> Iterator[Path]:
    """Less hidden files below them, which is where tools keep their credentials."""
    for top in (Path(os.path.normpath(path)) for path in paths):
        try:
            files = map(Path, exported.engine.scanner.scan(top).stamps)
        except TooManyFilesError as error:
            raise UsageError(f"{error}; name the tests more narrowly") from None
        yield from (f for f in files if not any(p[0] == "." for p in f.relative_to(top).parts))


def project_modules(exported: ExportedCell) -> set[str]:
    """The top-level names that the local packages install."""
    names = set()
    for wheel in exported.wheels():
        with zipfile.ZipFile(wheel.path) as archive:
            names |= {re.split(r"[/.]", name)[0] for name in archive.namelist()}
    return names


def needs_plugin(exported: ExportedCell, files: Iterable[Path]) -> bool:
    sources = (path.read_bytes() for path in files if path.suffix == ".py")
    return bool(exported.config.bugs) or any(map(_USES_PLUGIN.search, sources))


def plugin() -> dict[str, bytes]:
    """`compatmatrix.testing`, for a folder on the path."""
    top = Path(compatmatrix.__file__).parents[1]
    return {path.relative_to(top).as_posix(): path.read_bytes() for path in plugin_files()}


def plugin_settings(exported: ExportedCell) -> bytes:
    """With no cell id, the plugin itself turns known bugs into expected failures."""
    bugs = exported.config.bugs
    settings = {
        "root": ".",
        "axes": exported.cell.axes,
        "variables": exported.cell.variables,
        "aliases": exported.config.aliases,
        "bugs": [{"id": name, **msgspec.structs.asdict(bug)} for name, bug in bugs.items()],
        "audit": False,
    }
    return msgspec.json.format(msgspec.json.encode(settings)) + b"\n"


def _imports(path: Path) -> Iterator[str]:
    for single, several in _IMPORT.findall(path.read_bytes()) if path.suffix == ".py" else ():
        yield from re.findall(r"(?:^|,)\s*(\w+)", (single or several).decode())
