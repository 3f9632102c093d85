"""The arguments of a pytest command, as a cell's `tests` and `pytest-args`."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from compatmatrix.scaffold.tox_import.findings import Findings
from compatmatrix.scaffold.tox_import.folders import Folders

# These only shape the output, or name a place that parallel cells would fight over.
_DROPPED_FLAG = re.compile(r"-[vql]+|-r\w+|--(verbose|quiet|showlocals|no-header|full-trace)")
_DROPPED_WITH_VALUE = {"-r", "--tb", "--color", "--durations", "--durations-min", "--verbosity"}
_DROPPED_WITH_VALUE |= {"--basetemp", "--junitxml", "--junit-xml"}
_OUTPUT_FILES = {"--cov-report", "--html", "--log-file", "--report-log", "--json-report-file"}
_TAKES_A_PATH = {"-c", "--config-file", "--rootdir", "--confcutdir", "--ignore", "--ignore-glob"}
_TAKES_A_PATH |= {"--cov-config"}
_TAKES_TEXT = {"-k", "-m", "-W", "-p", "-o", "-n", "--deselect", "--override-ini", "--maxfail"}
_TAKES_TEXT |= {"--import-mode", "--doctest-glob", "--capture", "--timeout", "--dist", "--ds"}
_TAKES_TEXT |= {"--numprocesses", "--cov-fail-under"}
_WITH_VALUE = _DROPPED_WITH_VALUE | _OUTPUT_FILES | _TAKES_A_PATH | _TAKES_TEXT | {"--cov"}
_WITHOUT_VALUE = re.compile(
    r"-[vqlxs]+|-[kmWpocnr].+|--(pyargs|doctest-modules|strict(-markers|-config)?|runxfail"
    r"|exitfirst|cov-branch|cov-append|no-cov|disable-warnings)"
)
_INSTALLED = re.compile(r".*[/\\]site-packages[/\\]([\w/\\]+?)(\.py)?[/\\]?")


@dataclass
class Selection:
    tests: list[str] = field(default_factory=list)
    pytest_args: list[str] = field(default_factory=list)


def read_pytest_arguments(words: Sequence[str], folders: Folders, findings: Findings) -> Selection:
    """Keep every argument that is not known to be harmless.

    A word after an unknown option may be its value or a path. It stays in place for pytest to
    decide.
    """
    selection = Selection()
    may_be_a_value = False
    has_positional = False
    for option, joint, value in _arguments(words):
        if not option:
            has_positional |= not may_be_a_value or folders.exists(value)
            _add_positional(selection, value, may_be_a_value, folders, findings)
            continue
        if _is_dropped(option, value, folders):
            if may_be_a_value and _DROPPED_FLAG.fullmatch(option):
                # It keeps the unknown option before it from taking the next word.
                selection.pytest_args.append(option)
            may_be_a_value = False
            continue
        may_be_a_value = not (joint or _WITHOUT_VALUE.fullmatch(option))
        value = _value(option, value, folders, findings)
        if folders.is_private(option):
            findings.gaps.append(f"the pytest argument `{folders.relative(option)}`")
        elif joint == " ":
            selection.pytest_args += [option, value]
        else:
            selection.pytest_args.append(f"{folders.relative(option)}{joint}{value}")
    if not has_positional and folders.current != folders.root:
        _add_working_directory(selection, folders, findings)
    return selection


def _arguments(words: Sequence[str]) -> Iterator[tuple[str, str, str]]:
    """Yield an option, what joins it to its value, and the value. A positional has no option."""
    rest = list(words)
    while rest:
        word = rest.pop(0)
        if word == "--":
            yield from (("", "", positional) for positional in rest)
            return
        if not word.startswith("-"):
            yield "", "", word
        elif word.startswith("--") and "=" in word:
            yield word.partition("=")
        elif word in _WITH_VALUE and rest and not rest[0].startswith("-"):
            yield word, " ", rest.pop(0)
        else:
            yield word, "", ""


def _is_dropped(option: str, value: str, folders: Folders) -> bool:
    if option in _DROPPED_WITH_VALUE or _DROPPED_FLAG.fullmatch(option):
        return True
    is_output = option in _OUTPUT_FILES or value.startswith("cache_dir=")
    return is_output and folders.is_private(value)


def _value(option: str, value: str, folders: Folders, findings: Findings) -> str:
    if folders.is_private(value):
        if option == "--cov" and (module := _installed_module(value)):
            return module
        findings.gaps.append(f"`{option} {folders.relative(value)}`, a path in tox's own folders")
        return folders.relative(value)
    is_path = option in _TAKES_A_PATH or (option not in _TAKES_TEXT and folders.exists(value))
    if value and is_path and folders.current != folders.root:
        return folders.from_root(value)
    return folders.relative(value)


def _add_positional(
    selection: Selection, word: str, may_be_a_value: bool, folders: Folders, findings: Findings
) -> None:
    if folders.is_private(word):
        module = None if may_be_a_value else _installed_module(word)
        if module:
            selection.pytest_args += ["--pyargs", module]
        else:
            findings.gaps.append(f"`{folders.relative(word)}`, a path in tox's own folders")
    elif not folders.exists(word):  # It may be a module for --pyargs, or a file that setup makes.
        selection.pytest_args.append(folders.relative(word))
    elif may_be_a_value:
        is_moved = folders.current != folders.root
        selection.pytest_args.append(
            folders.from_root(word) if is_moved else folders.relative(word)
        )
    else:
        selection.tests.append(folders.from_root(word))


def _add_working_directory(selection: Selection, folders: Folders, findings: Findings) -> None:
    """Given no path, pytest collects from `change_dir`."""
    if folders.runs_in_a_project_folder:
        selection.tests.append(folders.from_root("."))
    else:
        findings.gaps.append("change_dir: pytest collects from a folder that only tox fills")


def _installed_module(path: str) -> str | None:
    """Return `a.b` for `{env_site_packages_dir}/a/b`."""
    installed = _INSTALLED.fullmatch(path)
    return re.sub(r"[/\\]", ".", installed[1]) if installed else None
