"""Where a project keeps its tests and its code."""

import os
import tomllib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from compatmatrix.errors import UsageError
from compatmatrix.files import read_text
from compatmatrix.scaffold.pytest_settings import read_pytest_settings

_TEST_FILES = ("test_*.py", "*_test.py")
_NOT_OWN = ("build", "dist", "node_modules")
_DEEPEST = 4


def read_pyproject(root: Path) -> dict[str, Any]:
    path = root / "pyproject.toml"
    try:
        return tomllib.loads(read_text(path)) if path.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from None


def lookup(table: Any, *keys: str) -> Any:
    """Return the value in nested tables, or None if a key is missing."""
    for key in keys:
        table = table.get(key) if isinstance(table, dict) else None
    return table


def find_tests(root: Path) -> list[str]:
    """Return pytest's `testpaths`, or else the usual folders, or else where test files are."""
    settings = read_pytest_settings(root)
    patterns = [os.path.normpath(path) for path in settings.words("testpaths")]
    if "." in patterns:
        return ["."]
    inside = [pattern for pattern in patterns if not os.path.isabs(pattern)]
    named = [path for pattern in inside for path in sorted(root.glob(pattern))]
    usual = [root / name for name in ("tests", "test") if any((root / name).rglob("*.py"))]
    found = [path.relative_to(root).as_posix() for path in named or usual]
    return found or places_of_tests(root, settings.words("python_files"))


def places_of_tests(root: Path, patterns: Sequence[str]) -> list[str]:
    """Return the test files at the root, and the outermost folders that hold the others."""
    places: list[Path] = []
    for file in _python_files(root):
        is_test = any(file.match(pattern) for pattern in patterns or _TEST_FILES)
        is_covered = any(file.is_relative_to(place) for place in places)
        if (is_test or file == Path("tests.py")) and not is_covered:
            places.append(file if len(file.parts) == 1 else file.parent)
    return [place.as_posix() for place in places]


def has_unittest_only_files(root: Path) -> bool:
    """Return whether unittest and Django would find tests in a file that pytest passes over."""
    for file in _python_files(root):
        if file.match("test*.py") and not any(map(file.match, _TEST_FILES)):
            source = (root / file).read_bytes()
            if b"TestCase" in source and b"def test" in source and file != Path("tests.py"):
                return True
    return False


def _python_files(root: Path) -> Iterator[Path]:
    """Yield the paths from the root of the project's own files, a folder's before those below."""
    for folder, folders, files in os.walk(root):
        here = Path(folder).relative_to(root)
        if here.parts and ("pyvenv.cfg" in files or len(here.parts) > _DEEPEST):
            folders.clear()
            continue
        folders[:] = sorted(name for name in folders if name[0] != "." and name not in _NOT_OWN)
        paths = [here / name for name in sorted(files) if name.endswith(".py")]
        yield from (path for path in paths if (root / path).is_file())
