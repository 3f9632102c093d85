"""A project's pytest settings, and the plugins that they rely on."""

import configparser
import shlex
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec

from compatmatrix.config.toml_file import parse_toml, table_at
from compatmatrix.errors import UsageError
from compatmatrix.files import read_text
from compatmatrix.plan.naming import requirement_name

# Without its plugin, pytest refuses an option and ignores a setting.
_PLUGIN_OF_OPTION = {
    "--asyncio-mode": "pytest-asyncio",
    "--benchmark-": "pytest-benchmark",
    "--cov": "pytest-cov",
    "--disable-socket": "pytest-socket",
    "--dist": "pytest-xdist",
    "--doctest-plus": "pytest-doctestplus",
    "--ds=": "pytest-django",
    "--no-cov": "pytest-cov",
    "--numprocesses": "pytest-xdist",
    "--reruns": "pytest-rerunfailures",
    "--reuse-db": "pytest-django",
    "--timeout": "pytest-timeout",
    "-n": "pytest-xdist",
}
_PLUGIN_OF_SETTING = {
    "asyncio_mode": "pytest-asyncio",
    "django_settings_module": "pytest-django",
    "doctest_plus": "pytest-doctestplus",
    "env": "pytest-env",
    "timeout": "pytest-timeout",
    "trio_mode": "pytest-trio",
}


class PytestSettings(msgspec.Struct, frozen=True):
    """The table of the one file that pytest reads, with its keys in lower case."""

    file: str = ""
    table: dict[str, Any] = {}

    def words(self, key: str) -> list[str]:
        """Return a setting that is a list, which an INI file writes as one string."""
        value = self.table.get(key, [])
        if isinstance(value, list):
            return [str(item) for item in value]
        try:
            return shlex.split(str(value))
        except ValueError as error:
            raise UsageError(f"{self.file}: pytest's {key} cannot be read: {error}") from None

    def plugins(self, arguments: Sequence[str]) -> list[str]:
        """Return the plugins that these settings need, when pytest is given these arguments."""
        needed = [plugin for key, plugin in _PLUGIN_OF_SETTING.items() if key in self.table]
        for word in [*self.words("addopts"), *arguments]:
            for option, plugin in _PLUGIN_OF_OPTION.items():
                if word.startswith(option):
                    needed.append(plugin)
        by_name = {plugin: plugin for plugin in needed}
        by_name |= {requirement_name(line): line for line in self.words("required_plugins")}
        return list(by_name.values())


def read_pytest_settings(root: Path) -> PytestSettings:
    """Return the settings of the first file that pytest would take, in its order."""
    for name in ("pytest.toml", ".pytest.toml"):
        if (root / name).is_file():
            return _settings(name, table_at(parse_toml(root / name), "pytest"))
    for name in ("pytest.ini", ".pytest.ini"):
        if (root / name).is_file():
            return _settings(name, _read_ini(root / name).get("pytest", {}))
    pyproject = root / "pyproject.toml"
    if pyproject.is_file() and (table := table_at(parse_toml(pyproject), "tool", "pytest")):
        return _settings(pyproject.name, table_at(table, "ini_options") or table)
    for name, section in (("tox.ini", "pytest"), ("setup.cfg", "tool:pytest")):
        sections = _read_ini(root / name)
        if section in sections:
            return _settings(name, sections[section])
    return PytestSettings()


def _read_ini(path: Path) -> dict[str, dict[str, str]]:
    """Return an INI file's sections. A file that does not exist has none."""
    parser = configparser.RawConfigParser(strict=False)
    try:
        parser.read_string(read_text(path) if path.is_file() else "", path.name)
    except configparser.Error as error:
        raise UsageError(f"{path}: cannot be parsed: {error}") from None
    return {name: dict(parser[name]) for name in parser.sections()}


def _settings(file: str, table: Mapping[str, Any]) -> PytestSettings:
    return PytestSettings(file, {key.lower(): value for key, value in table.items()})
