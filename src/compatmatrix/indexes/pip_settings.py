"""pip's index settings as variables for uv, which does not read them itself."""

import configparser
import os
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

import msgspec

from compatmatrix.config.uv_project import as_address
from compatmatrix.errors import UsageError
from compatmatrix.files import read_text

_TRANSPORT = {
    "SSL_CERT_FILE": "cert",
    "SSL_CLIENT_CERT": "client-cert",
    "UV_INSECURE_HOST": "trusted-host",
    "HTTP_PROXY": "proxy",
    "HTTPS_PROXY": "proxy",
}


class PipSettings(msgspec.Struct, frozen=True):
    options: list[tuple[str, str]]
    """Where packages come from, as a requirements file spells it."""
    transport: dict[str, str]
    """Variables for certificates, trusted hosts and the proxy."""


def pip_settings(env: Mapping[str, str]) -> PipSettings:
    settings = _read(env)
    options = []
    for key in ("index-url", "extra-index-url", "find-links"):
        for place in _places(key, settings.get(key, "")):
            options.append((f"--{key}", as_address(place, Path.cwd())))
    if is_true(settings.get("no-index", "")):
        options.append(("--no-index", ""))
    transport = {
        variable: settings[key].replace("\n", " ").strip()
        for variable, key in _TRANSPORT.items()
        if key in settings
    }
    return PipSettings(options, transport)


def user_config_folder() -> Path:
    variable = "APPDATA" if sys.platform == "win32" else "XDG_CONFIG_HOME"
    return Path(os.environ.get(variable) or Path.home() / ".config")


def is_true(text: str) -> bool:
    return text.lower() in ("1", "true", "t", "yes", "y", "on")


def _places(key: str, value: str) -> list[str]:
    if key == "index-url":
        return [value] if value else []
    # pip passes over a folder that is not there, and uv stops at it.
    return [p for p in value.split() if "://" in p or os.path.exists(os.path.expanduser(p))]


def _read(env: Mapping[str, str]) -> dict[str, str]:
    parser = configparser.RawConfigParser(strict=False)
    for path in filter(Path.is_file, _files(env)):
        try:
            parser.read_string(read_text(path), str(path))
        except configparser.Error:
            raise UsageError(f"{path}: pip's configuration file cannot be parsed") from None
    found: list[tuple[str, str]] = []
    for section in ("global", "install"):
        if section in parser:
            found += parser[section].items()
    for name, value in env.items():
        if name.startswith("PIP_"):
            found.append((name.removeprefix("PIP_"), value))
    return {name.lower().replace("_", "-"): value for name, value in found if value}


def _files(env: Mapping[str, str]) -> Iterator[Path]:
    """Yield pip's configuration files in its own order, in which a later one wins."""
    if env.get("PIP_CONFIG_FILE") == os.devnull:
        return
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    for folder in env.get("XDG_CONFIG_DIRS", "/etc/xdg").split(os.pathsep):
        yield Path(folder, "pip", name)
    yield Path("/etc", name)
    yield Path.home() / ".pip" / name
    yield user_config_folder() / "pip" / name
    yield Path.home() / "Library/Application Support/pip" / name
    yield Path(sys.prefix, name)
    if named := env.get("PIP_CONFIG_FILE"):
        yield Path(named)
