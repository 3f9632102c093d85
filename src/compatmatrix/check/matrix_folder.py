"""A check as an ordinary matrix: its file, its settings and its tests."""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import tomlkit
from packaging.version import Version

from compatmatrix import modelcheck
from compatmatrix.errors import UsageError
from compatmatrix.files import relative_path, write_whole
from compatmatrix.modelcheck.runtimes import RUNTIMES
from compatmatrix.modelcheck.settings import FILE_NAME, Settings

REFERENCE = "reference"
CHECK = "check"
MATRIX_FILE = "compatmatrix.toml"
_HEADER = f"# Written by `compatmatrix check`. {FILE_NAME} names the model and its inputs.\n"
_PYTEST_INI = """\
[pytest]
# These tests need none of this, and a cell is so short that loading it shows.
addopts = --assert=plain -p no:unraisableexception -p no:threadexception -p no:unittest
    -p no:doctest -p no:pastebin
"""
_SUITE = Path(modelcheck.__file__).parent
_TENSORFLOW = {
    # tensorflow-cpu is much the smaller download, but has no Arm wheels.
    "dist": ["tensorflow-cpu; platform_machine in 'x86_64 AMD64'", "tensorflow"],
    "provides": ["tensorflow"],
}
VARIABLES = {"ORT_DISABLE_TELEMETRY": "1", "OPENBLAS_NUM_THREADS": "1", "TF_CPP_MIN_LOG_LEVEL": "2"}


def check_free(folder: Path) -> None:
    """Refuse to save into a folder unless it is new, empty, or holds an earlier check."""
    if not folder.exists() or (folder / FILE_NAME).is_file():
        return
    if not folder.is_dir() or any(folder.iterdir()):
        raise UsageError(f"--save {folder}: it holds something else; name a new folder")


def write_suite(folder: Path, settings: Settings) -> None:
    """Write the tests and their settings."""
    relative = {name: _from(folder, path) for name, path in _files(settings).items()}
    fields = settings._asdict() | relative
    _write_if_changed(folder / FILE_NAME, json.dumps(fields, indent=2).encode() + b"\n")
    _write_if_changed(folder / "pytest.ini", _PYTEST_INI.encode())
    for path in _SUITE.rglob("*.py"):
        _write_if_changed(folder / path.relative_to(_SUITE.parent), path.read_bytes())


def write_matrix(
    folder: Path,
    settings: Settings,
    producer: Mapping[str, Any],
    releases: Mapping[str, Sequence[Version]],
    timeout: str,
) -> None:
    """Write the matrix file. `producer` has the keys of the reference's cell."""
    shared = {
        "inputs": [_from(folder, path) for path in _files(settings).values()],
        "test-timeout": timeout,
        "env": _inline(VARIABLES),
    }
    cells = tomlkit.array().multiline(True)
    for name, versions in releases.items():
        cells.extend(_cell(name, version, settings.served_as[name]) for version in versions)
    packages = {name: _inline({"dist": RUNTIMES[name].DIST}) for name in releases}
    document = {
        "default": [CHECK],
        "packages": {name: table for name, table in packages.items() if table["dist"] != name}
        | {"tensorflow": _inline(_TENSORFLOW)},
        "matrix": {
            REFERENCE: {
                "tests": ["modelcheck/test_reference.py"],
                **shared,
                "cells": [{"label": settings.format, **producer}],
            },
            CHECK: {
                "consumes": REFERENCE,
                "tests": ["modelcheck/test_runtime.py"],
                **shared,
                "cells": cells,
            },
        },
    }
    _write_if_changed(folder / MATRIX_FILE, (_HEADER + tomlkit.dumps(document)).encode())


def _cell(runtime: str, version: Version, served_as: str) -> Any:
    module = RUNTIMES[runtime]
    # A release with two parts would be read as a prefix.
    label = str(version) if len(version.release) > 2 else f"=={version}"
    cell: dict[str, object] = {runtime: label, "python": module.PYTHON}
    if deps := module.requirements(version.release, served_as):
        cell["deps"] = deps
    return _inline(cell)


def _files(settings: Settings) -> dict[str, str]:
    named = {"model": settings.model, "inputs": settings.inputs, "expected": settings.expected}
    return {name: path for name, path in named.items() if path}


def _from(folder: Path, path: str) -> str:
    return Path(relative_path(path, folder.resolve())).as_posix()


def _inline(values: Mapping[str, Any]) -> Any:
    table = tomlkit.inline_table()
    table.update(values)
    return table


def _write_if_changed(path: Path, content: bytes) -> None:
    """Leave a file that is right as it is, so that its bytecode stays valid."""
    if not path.is_file() or path.read_bytes() != content:
        write_whole(path, content)
