"""Where a project keeps its tests and its code."""

import configparser
import os
import shlex
import tomllib
from fnmatch import fnmatchcase
from pathlib import Path
from typing import Any

from compatmatrix.envs.tools import LOCKS_FOLDER
from compatmatrix.errors import UsageError
from compatmatrix.files import read_text

_TEST_FILES = ("test_*.py", "*_test.py")
# Names that are plainly not the project's own code.
_NOT_CODE = {"tests", "test", "testing", "docs", "doc", "examples", "scripts", "tools", "build"}
_NOT_CODE |= {"dist", "benchmarks", "venv", "env", "setup", "conftest", "noxfile", "node_modules"}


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


def locks_advice(root: Path) -> list[str]:
    """setuptools, left to find a flat project's code, takes any folder for a package. Beside a
    package it then refuses to build, and beside a lone module it ships the folder in its place."""
    pyproject, setup = read_pyproject(root), root / "setup.py"
    script = read_text(setup) if setup.is_file() else ""
    backend = lookup(pyproject, "build-system", "build-backend") or "setuptools"
    told = {*(lookup(pyproject, "tool", "setuptools") or ())}
    options = _ini(root / "setup.cfg")
    told |= {key.replace("_", "-") for key in options["options"]} if "options" in options else set()
    if (
        not backend.startswith("setuptools")
        or told & {"packages", "py-modules", "package-dir"}
        or any(word in script for word in ("packages", "py_modules", "package_dir"))
        or ("ext_modules" in script and "project" not in pyproject)
        or (root / "src").is_dir()
    ):
        return []
    code = [p for p in sorted(root.iterdir()) if p.stem.isidentifier() and p.stem not in _NOT_CODE]
    packages = [f'"{p.name}*"' for p in code if p.is_dir() and any(p.rglob("*.py"))]
    modules = [f'"{p.stem}"' for p in code if p.suffix == ".py" and not _is_test(p.name)]
    if "project" in pyproject:
        fix = "to pyproject.toml:\n" + (
            f"[tool.setuptools.packages.find]\ninclude = [{', '.join(packages)}]"
            if packages
            else f"[tool.setuptools]\npy-modules = [{', '.join(modules)}]"
        )
    else:
        fix = "to the call of setup():\n" + (
            f"packages=setuptools.find_namespace_packages(include=[{', '.join(packages)}])"
            if packages
            else f"py_modules=[{', '.join(modules)}]"
        )
    return [
        f"setuptools will take {LOCKS_FOLDER}/, which the first run writes, for a package. Cells "
        f"are built without it, but your own `pip install .` would go wrong. Add {fix}"
    ]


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
