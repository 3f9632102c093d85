"""tox's `set_env` and `pass_env`, as a cell's `env` and `pass-env`."""

import os
import re
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import cache
from pathlib import Path
from typing import get_args

from compatmatrix.config import values
from compatmatrix.config.models import Resolution
from compatmatrix.redaction import is_secret
from compatmatrix.scaffold.tox_config import ToxConfig, is_masked
from compatmatrix.scaffold.tox_import.findings import Findings
from compatmatrix.scaffold.tox_import.folders import Folders

_SET_BY_TOX = re.compile(r"TOX_\w+|PYTHON(HASHSEED|IOENCODING)")
_CELL_HAS_ITS_OWN = re.compile(r"VIRTUAL_ENV|TMPDIR|TEMP|TMP|COVERAGE_FILE")
_CACHE = re.compile(r"\w*CACHE\w*|MPLCONFIGDIR|HYPOTHESIS_STORAGE_DIRECTORY")
_INSTALLER_SETTING = re.compile(r"(PIP|UV|VIRTUALENV)_(\w+)")
# Each of these holds values for one option of a requirements file.
_INSTALLER_OPTIONS = {
    "INDEX_URL": "--index-url",
    "DEFAULT_INDEX": "--index-url",
    "EXTRA_INDEX_URL": "--extra-index-url",
    "INDEX": "--extra-index-url",
    "FIND_LINKS": "--find-links",
    "CONSTRAINT": "-c",
    "REQUIREMENT": "-r",
    "ONLY_BINARY": "--only-binary",
    "NO_BINARY": "--no-binary",
    "TRUSTED_HOST": "--trusted-host",
}
_INSTALLER_SWITCHES = {"PIP_PRE": "--pre", "UV_PRERELEASE": "--pre", "PIP_NO_INDEX": "--no-index"}
_HARMLESS_INSTALLER_SETTING = re.compile(
    r"VIRTUALENV_(?!SYSTEM_SITE).*|.*(CACHE|TIMEOUT|RETRIES|PROGRESS|COLOR|QUIET|VERBOSE|WARN).*"
    r"|.*_(USER|DISABLE_PIP_VERSION_CHECK|NO_INPUT|PREFER_BINARY|USE_PEP517|REQUIRE_VIRTUALENV"
    r"|LINK_MODE|FROZEN|LOCKED|PROJECT_ENVIRONMENT|PYTHON(_\w+)?|COMPILE(_BYTECODE)?)"
)


class Variables:
    def __init__(self, tox: ToxConfig, folders: Folders, findings: Findings) -> None:
        self.env: dict[str, str] = {}
        self.passed: list[str] = []
        self.option_lines: list[str] = []
        """What the installer's variables mean, as lines of `deps`."""
        self.as_of: str | None = None
        self.resolution: str | None = None
        self._tox = tox
        self._folders = folders
        self._findings = findings

    def add_passed(self, names: Iterable[str], refused: Iterable[str]) -> None:
        # tox adds names of its own, and only the file's are wanted.
        written = [name for name in names if self._is_written(name)]
        self.passed += [name for name in written if not _CELL_HAS_ITS_OWN.fullmatch(name)]
        for pattern in refused:
            self.passed = [name for name in self.passed if not fnmatchcase(name, pattern)]
            if any(fnmatchcase(pattern, name) for name in self.passed):
                self._findings.gaps.append(f"disallow_pass_env {pattern}, which pass-env lets in")

    def add_set(self, variables: Mapping[str, str]) -> None:
        for name, value in variables.items():
            is_toxs_own = _SET_BY_TOX.fullmatch(name) and not (value and self._is_assigned(name))
            if is_toxs_own or _CELL_HAS_ITS_OWN.fullmatch(name):
                continue
            if name in self._tox.outer_variables and not value:
                self.passed.append(name)
            elif _INSTALLER_SETTING.fullmatch(name):
                self._add_installer_setting(name, value)
            elif name == "PATH":
                self._check_path(value)
            else:
                self._add(name, value)

    def _add(self, name: str, value: str) -> None:
        relative = self._folders.relative(value)
        if self._folders.is_private(value):
            if not _CACHE.fullmatch(name):
                self._findings.gaps.append(f"set_env {name} = {relative}, in tox's own folders")
        elif self._may_be_private(name, value):
            self.passed.append(name)
            self._findings.needed_variables.append(name)
        elif f"file://{self._folders.root}" in value:
            self._findings.gaps.append(f"set_env {name}, which needs the project's full path")
        elif name == "PYTHONPATH":
            self.env[name] = self._search_path(value)
        else:
            self.env[name] = relative

    def _may_be_private(self, name: str, value: str) -> bool:
        is_hidden_by_tox = is_masked(value) and value not in self._tox.text
        has_credentials = re.search(r"://\*+@", value)
        names_home = re.search(r"\{(env:HOME|home)", self._tox.text)
        is_in_home = names_home and str(Path.home()) in self._folders.relative(value)
        # A name that is not in the file comes from an .env file.
        is_from_elsewhere = not self._is_written(name)
        is_a_secret = value and is_secret(name, value)
        return any([is_hidden_by_tox, has_credentials, is_in_home, is_from_elsewhere, is_a_secret])

    def _search_path(self, value: str) -> str:
        entries = value.split(os.pathsep) if value else []
        return os.pathsep.join(self._folders.from_root(entry) for entry in entries if entry)

    def _check_path(self, value: str) -> None:
        """A cell's PATH is its own scripts and then the user's, so only other entries are lost."""
        usual = os.environ.get("PATH", "").split(os.pathsep)
        for entry in value.split(os.pathsep):
            if entry and entry not in usual and not self._folders.is_private(entry):
                self._findings.gaps.append(
                    f"set_env PATH, which adds {self._folders.relative(entry)}"
                )

    def _add_installer_setting(self, name: str, value: str) -> None:
        setting = name.partition("_")[2]
        if not value or _HARMLESS_INSTALLER_SETTING.fullmatch(name):
            return
        if name in _INSTALLER_SWITCHES and value.lower() in ("1", "true", "yes", "on", "allow"):
            self.option_lines.append(_INSTALLER_SWITCHES[name])
        elif name in _INSTALLER_SWITCHES and value.lower() in ("0", "false", "no", "off"):
            return
        elif setting in _INSTALLER_OPTIONS and name != "UV_NO_BINARY":
            # The project's own path may hold a space.
            words = self._folders.relative(value, prefix="./").split()
            self.option_lines += [f"{_INSTALLER_OPTIONS[setting]} {word}" for word in words]
        elif name == "UV_EXCLUDE_NEWER" and _is_date(value):
            self.as_of = value
        elif name == "UV_RESOLUTION" and value in get_args(Resolution):
            self.resolution = value
        elif is_secret(name, value):
            self._findings.notices.append(f"set_env {name}: export it, and uv will read it")
        else:
            self._findings.gaps.append(f"set_env {name} = {self._folders.relative(value)}")

    def _is_written(self, name: str) -> bool:
        return _occurs(rf"(?<![\w*?]){re.escape(name)}(?![\w*?])", self._tox.text)

    def _is_assigned(self, name: str) -> bool:
        return _occurs(rf"""\b{name}["']?\s*=""", self._tox.text)


@cache
def _occurs(pattern: str, text: str) -> bool:
    """Search once, since each of hundreds of environments asks about the same names."""
    return bool(re.search(pattern, text))


def _is_date(text: str) -> bool:
    try:
        values.cut_off(text)
    except ValueError:
        return False
    return True
