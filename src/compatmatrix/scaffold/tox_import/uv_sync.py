"""What `uv sync` installs, whether tox-uv's lock runner or a command starts it."""

import os
import re
import tempfile
import threading
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from compatmatrix.config.toml_file import table_at
from compatmatrix.errors import UsageError
from compatmatrix.files import read_text
from compatmatrix.once import Once
from compatmatrix.plan.naming import requirement_name
from compatmatrix.processes.tree import run_to_end
from compatmatrix.redaction import without_credentials
from compatmatrix.scaffold.tox_import.findings import Findings

_WITH_VALUE = {"--extra", "--no-extra", "--group", "--no-group", "--only-group", "--with"}
_WITH_VALUE |= {"--python", "-p", "--python-preference", "--reinstall-package", "--link-mode"}
_WITH_VALUE |= {"--resolution", "--prerelease", "--package", "--project", "--directory", "--index"}
_WITH_VALUE |= {"--with-requirements", "--with-editable", "--env-file", "--upgrade-package", "-P"}
_SPELLINGS = {
    "--dev": "--group=dev",
    "--no-dev": "--no-group=dev",
    "--only-dev": "--only-group=dev",
}
_HARMLESS = re.compile(
    r"-[qvp]+|--(locked|frozen|active|inexact|exact|quiet|verbose|no-progress|no-editable|no-cache"
    r"|isolated|offline|refresh|reinstall(-package)?|python(-preference)?|link-mode"
    r"|compile-bytecode)?"
)
# No package has a hyphen in its name, so setuptools does not take this folder for one.
_PINS_FOLDER = "uv-pins"
_PINS_HEADER = (
    "# The versions in uv.lock, from `uv export`. Export them again when that file changes.\n"
    "# To test the newest releases instead, take this file out of `deps`.\n"
)


@dataclass
class Sync:
    extras: list[str] = field(default_factory=list)
    groups: list[str] = field(default_factory=list)
    further: list[str] = field(default_factory=list)
    """Requirements from `--with`."""
    installs_project: bool = True
    installs_its_requirements: bool = True
    is_editable: bool = True


def split_run_options(words: Sequence[str]) -> tuple[list[str], list[str]]:
    """Return the options of `uv run`, and the command that it runs."""
    options: list[str] = []
    rest = list(words)
    while rest and rest[0].startswith("-"):
        word = rest.pop(0)
        if word in ("-m", "--module"):
            return options, ["python", "-m", *rest]
        options.append(word)
        if word in _WITH_VALUE and rest:
            options.append(rest.pop(0))
    return options, rest


def read_sync(words: Sequence[str], pyproject: dict[str, Any], findings: Findings) -> Sync:
    options = _options(words)
    sync = Sync(further=options.pop("--with", []))
    sync.is_editable = "--no-editable" not in options

    def take(flag: str) -> list[str]:
        return options.pop(flag, [])

    extras = take("--extra")
    if take("--all-extras"):
        extras = list(table_at(pyproject, "project", "optional-dependencies"))
    refused = take("--no-extra")
    sync.extras = [name for name in extras if name not in refused]

    only = take("--only-group")
    groups = take("--group") + only
    if not take("--no-default-groups") and not only:
        groups += _default_groups(pyproject)
    if take("--all-groups"):
        groups += table_at(pyproject, "dependency-groups")
    refused = take("--no-group")
    sync.groups = [name for name in dict.fromkeys(groups) if name not in refused]

    is_package = table_at(pyproject, "tool", "uv").get("package", "build-system" in pyproject)
    sync.installs_project = not take("--no-install-project") and is_package and not only
    sync.installs_its_requirements = not only
    for flag, values in options.items():
        if not _HARMLESS.fullmatch(flag):
            findings.gaps.append(f"uv's option `{' '.join([flag, *values]).strip()}`")
    return sync


def _options(words: Sequence[str]) -> dict[str, list[str]]:
    """Return each option's values. One that takes no value has an empty one."""
    options: dict[str, list[str]] = {}
    rest = [_SPELLINGS.get(word, word) for word in words]
    while rest:
        flag, joint, value = rest.pop(0).partition("=")
        if flag in _WITH_VALUE and not joint and rest:
            value = rest.pop(0)
        options.setdefault(flag, []).append(value)
    return options


def _default_groups(pyproject: dict[str, Any]) -> list[str]:
    declared = list(table_at(pyproject, "dependency-groups"))
    settings = table_at(pyproject, "tool", "uv")
    has_dev = "dev" in declared or "dev-dependencies" in settings
    named = settings.get("default-groups", ["dev"] if has_dev else [])
    return declared if named == "all" else list(named)


class LockedVersions:
    """Constraints files that hold cells to the versions in uv.lock."""

    def __init__(self, cancel: threading.Event) -> None:
        self._cancel = cancel
        self._exports = Once()
        self._paths: dict[str, str] = {}

    def file_for(self, sync: Sync, folder: Path, replaced: Collection[str]) -> str | None:
        """Return the path of the file for a sync, or None if the project has no uv.lock.

        The `replaced` packages are left out, because a later command installs other versions.
        """
        options = [f"--group={name}" for name in sync.groups]
        options += [f"--extra={name}" for name in sync.extras]
        key = (folder, *options)
        lines = self._exports.get(key, lambda: self._export(folder, options))
        if lines is None:
            return None
        kept = "".join(f"{line}\n" for line in lines if requirement_name(line) not in replaced)
        if kept not in self._paths:
            stem = "-".join([*sync.groups, *sync.extras][:4]) or "project"
            path = f"{_PINS_FOLDER}/{stem}.txt"
            if path in self._paths.values():
                path = f"{_PINS_FOLDER}/{stem}-{len(self._paths) + 1}.txt"
            self._paths[kept] = path
        return self._paths[kept]

    def files(self) -> dict[str, bytes]:
        return {path: (_PINS_HEADER + pins).encode() for pins, path in self._paths.items()}

    def _export(self, folder: Path, options: list[str]) -> list[str] | None:
        from uv import find_uv_bin

        with tempfile.TemporaryDirectory(prefix="compatmatrix-") as temporary:
            target = Path(temporary) / "pins.txt"
            argv = [find_uv_bin(), "export", "--frozen", "--offline", "--quiet", "--color=never"]
            argv += ["--no-hashes", "--no-header", "--no-annotate", "--no-emit-local"]
            argv += ["--no-default-groups", f"--output-file={target}", *options]
            env = {name: value for name, value in os.environ.items() if name != "UV_LOCKED"}
            code, output = run_to_end(argv, folder, env, self._cancel)
            if code == 0:
                return without_credentials(read_text(target)).splitlines()
        if not any((place / "uv.lock").is_file() for place in (folder, *folder.parents)):
            return None
        raise UsageError(" ".join(output.split()).removeprefix("error: "))
