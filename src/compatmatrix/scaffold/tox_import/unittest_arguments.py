"""The arguments of `python -m unittest`, as those with which pytest runs the same tests."""

import getopt
import re
import shlex
from collections.abc import Sequence
from pathlib import Path

from compatmatrix.scaffold.tox_import.findings import Findings
from compatmatrix.scaffold.tox_import.folders import Folders
from compatmatrix.scaffold.tox_import.pytest_arguments import Selection

_LONG_OPTIONS = (
    *("verbose", "quiet", "locals", "failfast", "catch", "buffer", "durations="),
    *("start-directory=", "pattern=", "top-level-directory="),
)
_LOAD_TESTS = re.compile(rb"(?m)^(def load_tests\b|load_tests\s*=|from .* import .*\bload_tests\b)")


def read_unittest_arguments(
    words: Sequence[str], folders: Folders, findings: Findings
) -> Selection:
    try:
        pairs, names = getopt.gnu_getopt(list(words), "vqfcbs:p:t:", _LONG_OPTIONS)
    except getopt.GetoptError as error:
        findings.gaps.append(f"unittest's option `-{error.opt}`")
        return Selection()
    options = {option.lstrip("-")[0]: value for option, value in pairs}
    if names and names[0] != "discover":
        found = [_test_id(name, folders, findings) for name in names]
        selection = Selection([test for test in found if test])
        pattern = "*.py"
    else:
        given = dict(zip("sp", names[1:], strict=False)) | options
        pattern = given.get("p", "test*.py")
        start = _start_folder(given.get("s", "."), folders, findings)
        selection = Selection(start, ["-o", f"python_files={shlex.quote(pattern)}"])
    for test in selection.tests:
        if file := _file_with_load_tests(folders.root / test, pattern):
            findings.gaps.append(f"load_tests in {folders.from_root(str(file))}: pytest ignores it")
    return selection


def _start_folder(start: str, folders: Folders, findings: Findings) -> list[str]:
    for place in (start, start.replace(".", "/")):
        if folders.exists(place) and not folders.is_private(str(folders.locate(place))):
            return [folders.from_root(place)]
    findings.gaps.append(f"unittest's start folder `{folders.relative(start)}`")
    return []


def _test_id(name: str, folders: Folders, findings: Findings) -> str | None:
    """Return `tests/test_a.py::Case` for `tests.test_a.Case`."""
    if name.endswith(".py") and folders.exists(name):
        return folders.from_root(name)
    parts = name.split(".")
    for length in range(len(parts), 0, -1):
        file = "/".join(parts[:length]) + ".py"
        # A name in lower case may be a function that builds a suite, which pytest does not call.
        is_class_or_module = length == len(parts) or parts[length][:1].isupper()
        if folders.exists(file) and is_class_or_module:
            return "::".join([folders.from_root(file), *parts[length:]])
    findings.gaps.append(f"the unittest name `{name}`, which is not a module, class or method here")
    return None


def _file_with_load_tests(place: Path, pattern: str) -> Path | None:
    """Look where unittest would: in the folder, and in the packages below it."""
    if place.is_file():
        return place if _LOAD_TESTS.search(place.read_bytes()) else None
    if not place.is_dir():
        return None
    packages = [marker.parent for marker in sorted(place.glob("*/__init__.py"))]
    files = [file for file in sorted(place.glob("*.py")) if file.match(pattern)]
    for candidate in [place / "__init__.py", *files, *packages]:
        if found := _file_with_load_tests(candidate, pattern):
            return found
    return None
