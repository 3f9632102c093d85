"""A command line that starts pytest, taken apart into the keys of a matrix."""

import os
import re
from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath

import msgspec

from compatmatrix.files import relative_path
from compatmatrix.shared.test_ids import TestId

_PYTEST = re.compile(r"(pytest|py\.test)(\.exe)?")
_PYTHON = re.compile(r"python[\d.]*(\.exe)?")
_MODULE_OPTION = re.compile(r"-([bBdEIOPqRsSuvx]*)m(.*)")
# Options whose value is the next word, and so is no test path even if such a file exists.
_WITH_VALUE = {
    *("-c", "-k", "-m", "-n", "-o", "-p", "-r", "-W", "--basetemp", "--color", "--confcutdir"),
    *("--cov", "--cov-config", "--cov-report", "--deselect", "--doctest-glob", "--ds", "--html"),
    *("--ignore", "--ignore-glob", "--junit-xml", "--junitxml", "--rootdir"),
}
# These change no outcome, and name a file or folder that parallel cells would share.
_ONLY_OUTPUT = re.compile(
    r"--(basetemp|color|html|junit-?xml)[= ].*|--cov-report[= ](annotate|html|json|lcov|xml).*"
)


class PytestCommand(msgspec.Struct, frozen=True):
    variables: dict[str, str]
    python_args: list[str]
    tests: list[str]
    """Its paths and test ids, from the project's root."""
    options: list[list[str]]
    """Its other arguments, each with its value."""


def read_pytest_command(words: Sequence[str], folder: Path, root: Path) -> PytestCommand | None:
    """Take apart a command that runs in `folder`, or return None if it does not start pytest."""
    at = _place_of_pytest(words)
    if at is None:
        return None
    assignments = [re.fullmatch(r"([A-Z_][A-Z0-9_]*)=(.*)", word) for word in words[:at]]
    tests = []
    options = []
    previous = ""
    for argument in _arguments(words[at + 1 :]):
        if _is_test_path(argument[0], previous, folder) and not _is_module(argument[0], words):
            test = TestId.parse(argument[0])
            path = Path(relative_path(folder / test.path, root))
            tests.append(str(test.with_path(path.as_posix())))
        elif not _ONLY_OUTPUT.fullmatch(" ".join(argument)):
            options.append(argument)
        previous = " ".join(argument)
    return PytestCommand(
        variables={found[1]: found[2] for found in assignments if found},
        python_args=_python_args(words[: at + 1]),
        tests=tests,
        options=options,
    )


def _place_of_pytest(words: Sequence[str]) -> int | None:
    for at, word in enumerate(words):
        if word == "install":  # As in `pip install pytest`.
            return None
        is_value = at > 0 and words[at - 1] in ("--with", "--group", "--extra", "--source")
        module = _MODULE_OPTION.fullmatch(word)
        if not is_value and _PYTEST.fullmatch(module[2] if module else PurePath(word).name):
            return at
    return None


def _python_args(words: Sequence[str]) -> list[str]:
    """Return what stands between `python` and its `-m`."""
    pythons = [at for at, word in enumerate(words) if _PYTHON.fullmatch(PurePath(word).name)]
    if not pythons:
        return []
    options: list[str] = []
    for word in words[pythons[-1] + 1 :]:
        if module := _MODULE_OPTION.fullmatch(word):
            return [*options, f"-{module[1]}"] if module[1] else options
        options.append(word)
    return []


def _arguments(words: Sequence[str]) -> Iterator[list[str]]:
    remaining = [word for word in words if word != "--"]
    while remaining:
        word = remaining.pop(0)
        has_value = word in _WITH_VALUE and remaining and not remaining[0].startswith("-")
        yield [word, remaining.pop(0)] if has_value else [word]


def _is_test_path(word: str, previous: str, folder: Path) -> bool:
    """Return whether a word names tests. After a long option it might be that option's value."""
    path = folder / TestId.parse(word).path
    if not word or word.startswith("-") or not os.path.exists(path):
        return False
    might_be_a_value = re.fullmatch(r"--[\w-]+", previous)
    return not might_be_a_value or path.suffix == ".py" or any(path.rglob("*.py"))


def _is_module(word: str, command: Sequence[str]) -> bool:
    return "--pyargs" in command and word.replace(".", "_").isidentifier() and word != "."
