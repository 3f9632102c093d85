"""What a command of pip, uv, Poetry or PDM installs for the project that it runs in."""

import itertools
import re
from collections.abc import Iterable, Sequence
from pathlib import PurePath

from compatmatrix.scaffold.suite import Offered, Suite
from compatmatrix.shared.conditions import normalise

# The options of `pip install` after which a word is something to install.
_PIP_SWITCHES = {
    *("-e", "-q", "-U", "-v", "--editable", "--force-reinstall", "--no-build-isolation"),
    *("--no-cache-dir", "--no-deps", "--pre", "--quiet", "--upgrade", "--verbose"),
}


def add_installed(suite: Suite, command: Sequence[str], offered: Offered) -> bool:
    """Add what a command installs to the suite, and return whether it is an installer's."""
    words = [part for word in command for part in _split_option(word)]
    for at, (program, verb) in enumerate(itertools.pairwise(words)):
        action = (PurePath(program).stem.rstrip("3"), verb)
        options = words[at + 2 :]
        if action == ("pip", "install"):
            _pip(suite, options)
        elif action in (("uv", "run"), ("uv", "sync")):
            _uv(suite, options, offered)
        elif action in (("poetry", "install"), ("poetry", "sync")):
            _poetry(suite, options, offered)
            suite.may_need_more = True
        elif action in (("pdm", "install"), ("pdm", "sync")):
            _pdm(suite, options, offered)
            suite.may_need_more = True
        else:
            continue
        return True
    return False


def _pip(suite: Suite, options: list[str]) -> None:
    suite.groups += _names(options, "--group")
    suite.deps += [f"-r {file}" for file in _values(options, "-r", "--requirement")]
    suite.deps += [f"-c {file}" for file in _values(options, "-c", "--constraint")]
    for previous, word in itertools.pairwise(["", *options]):
        is_value = previous.startswith("-") and previous not in _PIP_SWITCHES
        if not is_value and not word.startswith("-"):
            suite.deps.append(word)


def _uv(suite: Suite, options: list[str], offered: Offered) -> None:
    extras = offered.extras if "--all-extras" in options else _names(options, "--extra")
    suite.extras += [name for name in extras if name not in _names(options, "--no-extra")]
    groups = _names(options, "--group", "--only-group")
    if "--all-groups" in options:
        groups = list(offered.groups)
    elif not {"--no-default-groups", "--only-group"} & set(options):
        groups += offered.default_groups
    refused = _names(options, "--no-group")
    if "--no-dev" in options:
        refused.append("dev")
    suite.groups += [name for name in groups if name not in refused]
    suite.deps += _values(options, "--with")
    suite.deps += [f"-r {file}" for file in _values(options, "--with-requirements")]


def _poetry(suite: Suite, options: list[str], offered: Offered) -> None:
    all_extras = "--all-extras" in options
    suite.extras += offered.extras if all_extras else _names(options, "-E", "--extras")
    suite.groups += [name for name in _names(options, "--with", "--only") if name != "main"]


def _pdm(suite: Suite, options: list[str], offered: Offered) -> None:
    """Add what `-G` names, which for PDM may be an extra or a group."""
    names = _names(options, "-G", "-dG", "--group", "--with")
    everything = ":all" in names
    suite.extras += [name for name in offered.extras if everything or name in names]
    suite.groups += [name for name in offered.groups if everything or name in names]


def _split_option(word: str) -> list[str]:
    """Return `--group=test` and `-rtest.txt` as two words, and any other word as it is."""
    joined = re.fullmatch(r"(--[\w-]+)=(.*)", word) or re.fullmatch(r"(-[cerEG])(.+)", word)
    return list(joined.groups()) if joined else [word]


def _values(options: list[str], *flags: str) -> list[str]:
    return [value for flag, value in itertools.pairwise(options) if flag in flags]


def _names(options: list[str], *flags: str) -> list[str]:
    return _split_names(_values(options, *flags))


def _split_names(values: Iterable[str]) -> list[str]:
    return [normalise(name) for value in values for name in value.replace(",", " ").split()]
