"""Where a project keeps its tests and its code."""

import configparser
import os
import shlex
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from compatmatrix.errors import UsageError
from compatmatrix.files import read_text

_TEST_FILES = ("test_*.py", "*_test.py")


def read_pyproject(root: Path) -> dict[str, Any]:
    path = root / "pyproject.toml"
    try:
        return tomllib.loads(read_text(path)) if path.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from None


def lookup(table: Any, *keys: str) -> Any:
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def find_tests(root: Path) -> list[str]:
    """pytest's `testpaths`, else the usual folders, else wherever test files are."""
    named = [p for pattern in _testpaths(root) for p in sorted(root.glob(pattern))]
    usual = [root / name for name in ("tests", "test") if any((root / name).rglob("*.py"))]
    found = named or usual or _test_places(root)
    return [path.relative_to(root).as_posix() for path in found]


def _testpaths(root: Path) -> list[str]:
    table = lookup(read_pyproject(root), "tool", "pytest")
    places = [
        _ini(root / "pytest.ini").get("pytest", "testpaths", fallback=None),
        lookup(table, "testpaths") or lookup(table, "ini_options", "testpaths"),
        _ini(root / "tox.ini").get("pytest", "testpaths", fallback=None),
        _ini(root / "setup.cfg").get("tool:pytest", "testpaths", fallback=None),
    ]
    given: str | list[str] = next(filter(None, places), [])
    paths = map(os.path.normpath, shlex.split(given) if isinstance(given, str) else given)
    return [path for path in paths if path != "." and not os.path.isabs(path)]


def _ini(path: Path) -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(read_text(path) if path.is_file() else "", path.name)
    except configparser.Error as error:
        raise UsageError(f"{path}: cannot be parsed: {error}") from None
    return parser


def _is_test(name: str) -> bool:
    return name == "tests.py" or any(fnmatchcase(name, pattern) for pattern in _TEST_FILES)


def _test_places(root: Path) -> list[Path]:
    found = [path for path in sorted(root.glob("*.py")) if _is_test(path.name)]
    for folder, folders, files in os.walk(root):
        here = Path(folder)
        if "pyvenv.cfg" in files or len(here.relative_to(root).parts) > 4:
            folders.clear()
        elif here != root and any(name != "tests.py" and _is_test(name) for name in files):
            found.append(here)
            folders.clear()
        folders[:] = sorted(
            name for name in folders if name[0] != "." and name not in ("build", "node_modules")
        )
    return found
