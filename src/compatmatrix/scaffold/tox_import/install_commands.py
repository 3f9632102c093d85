"""The commands that install packages, which a cell does through its lock."""

import re
import shlex
from collections.abc import Sequence
from dataclasses import dataclass, field

from compatmatrix.config import values
from compatmatrix.scaffold.tox_import.commands import Command
from compatmatrix.scaffold.tox_import.findings import Findings
from compatmatrix.scaffold.tox_import.folders import Folders
from compatmatrix.scaffold.tox_import.packages import Packages
from compatmatrix.scaffold.tox_import.roles import pip_arguments

_SPELLINGS = {
    "--requirement": "-r",
    "--requirements": "-r",
    "--constraint": "-c",
    "--constraints": "-c",
    "--editable": "-e",
    "--upgrade": "-U",
    "--find-links": "-f",
    "-i": "--index-url",
    "--default-index": "--index-url",
    "--index": "--extra-index-url",
}
_TAKES_A_PATH = {"-r", "-c", "-e", "-f"}
_AS_A_LINE = {"--index-url", "--extra-index-url", "--only-binary", "--no-binary", "--trusted-host"}
_HARMLESS_WITH_VALUE = {"--python", "--timeout", "--retries", "--cache-dir", "--progress-bar"}
_HARMLESS_WITH_VALUE |= {"--upgrade-strategy", "--exists-action", "--link-mode"}
_WITH_VALUE = _TAKES_A_PATH | _AS_A_LINE | _HARMLESS_WITH_VALUE
_WITH_VALUE |= {"--group", "--prerelease", "--resolution"}
_HARMLESS = re.compile(
    r"-[qvIy]+|--(quiet|verbose|yes|no-cache(-dir)?|force-reinstall|reinstall|ignore-installed"
    r"|disable-pip-version-check|no-input|no-color|no-progress|no-warn-[\w-]+|(no-)?compile"
    r"|prefer-binary|require-hashes|use-pep517|isolated)"
)
# Upgrading these is a habit, and says nothing of what is tested.
_INSTALL_TOOLS = ("pip", "setuptools", "wheel")


@dataclass
class _Install:
    requirements: list[str] = field(default_factory=list)
    option_lines: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    flags: set[str] = field(default_factory=set)
    unknown: list[str] = field(default_factory=list)


def apply_install(command: Command, packages: Packages, folders: Folders) -> bool:
    """Add what a command installs or removes. Return False if some of it was not understood."""
    verb, *arguments = pip_arguments(command) or [""]
    if command.mark == "!":
        return False
    if command.starts("uv", "sync"):
        packages.add_sync(command.arguments[1:])
        return True
    if command.program in ("setup.py", "poetry", "pdm"):
        packages.add_project((), is_editable="install" not in command.arguments)
        return command.program == "setup.py" and len(command.arguments) == 1
    if verb not in ("install", "uninstall"):
        return False
    install = _read_install(arguments, folders)
    if verb == "uninstall":
        names = [name for name in install.requirements if re.fullmatch(r"[\w.-]+", name)]
        for name in names:
            packages.uninstall(name)
        return names == install.requirements and not install.unknown
    _install(install, packages)
    return not install.unknown


def apply_install_options(
    command: Command, packages: Packages, folders: Folders, findings: Findings
) -> None:
    """Add the options of tox's `install_command`, which hold for all that tox installs."""
    verb, *arguments = pip_arguments(command) or [""]
    arguments = [word for word in arguments if word not in ("{opts}", "{packages}")]
    install = _read_install(arguments, folders)
    if verb != "install" or install.unknown or "--no-deps" in install.flags:
        findings.gaps.append(f"install_command `{folders.relative(shlex.join(command.words))}`")
        return
    packages.add([*install.option_lines, *install.requirements])
    if "--pre" in install.flags:
        packages.add(["--pre"])


def _install(install: _Install, packages: Packages) -> None:
    others = []
    for line in install.requirements:
        own = re.fullmatch(r"(-e )?(.*?)/?(?:\[(.*)\])?", line)
        if own and own[2] == str(packages.folder):
            extras = [name.strip() for name in (own[3] or "").split(",") if name.strip()]
            packages.add_project(extras, is_editable=bool(own[1]))
        elif line not in _INSTALL_TOOLS or "-U" not in install.flags:
            others.append(line)
        elif line == "setuptools":
            packages.add([line])
    if "--no-deps" in install.flags and others:
        install.unknown.append("--no-deps")
    upgrade_to = None
    if "-U" in install.flags:
        upgrade_to = values.PRE if "--pre" in install.flags else values.LATEST
    only_names = all(re.fullmatch(r"[\w.-]+", line) for line in others)
    if "--pre" in install.flags and not (upgrade_to and only_names):
        packages.add(["--pre"])
    packages.add(install.option_lines)
    packages.add_groups(install.groups)
    packages.install_over(others, upgrade_to)


def _read_install(words: Sequence[str], folders: Folders) -> _Install:
    install = _Install()
    rest = list(words)
    while rest:
        word = rest.pop(0)
        if not word.startswith("-"):
            install.requirements.append(_place(word, folders))
            continue
        flag, value = _split_option(word)
        if flag in _WITH_VALUE and not value and rest:
            value = rest.pop(0)
        if flag in ("-r", "-e"):
            install.requirements.append(f"{flag} {_place(value, folders, is_path=True)}")
        elif flag in _TAKES_A_PATH:
            install.option_lines.append(f"{flag} {_place(value, folders, is_path=True)}")
        elif flag in _AS_A_LINE or flag == "--no-index":
            install.option_lines.append(f"{flag} {value}".strip())
        elif flag == "--group":
            install.groups.append(value)
        elif flag in ("-U", "--pre", "--no-deps"):
            install.flags.add(flag)
        elif (flag, value) == ("--prerelease", "allow"):
            install.flags.add("--pre")
        elif re.fullmatch(r"-[qvI]*U[qvI]*", flag):
            install.flags.add("-U")
        elif flag not in _HARMLESS_WITH_VALUE and not _HARMLESS.fullmatch(flag):
            install.unknown.append(flag)
    return install


def _split_option(word: str) -> tuple[str, str]:
    """Return the usual spelling of an option, and a value that is joined to it."""
    joined = re.fullmatch(r"(--[\w-]+)=(.*)", word) or re.fullmatch(r"(-[rcefi])(.+)", word)
    flag, value = joined.groups() if joined else (word, "")
    return _SPELLINGS.get(flag, flag), value


def _place(word: str, folders: Folders, is_path: bool = False) -> str:
    """Return a path in full, since the command runs in `change_dir`. Other words stay."""
    if "://" in word or not (is_path or re.match(r"\.|[\w-]*/", word)):
        return word
    path, bracket, extras = word.partition("[")
    return f"{folders.locate(path)}{bracket}{extras}"
