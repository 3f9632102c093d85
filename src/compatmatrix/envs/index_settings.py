"""Where packages come from: the matrix's settings, else uv's, else pip's.

They are read here and handed to uv whole, because uv ignores pip's, and because the rest of uv's
configuration (overrides, a cut-off, a Python) would change a cell behind its label's back.
"""

import configparser
import os
import sys
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from compatmatrix.errors import UsageError
from compatmatrix.files import digest, read_text
from compatmatrix.redaction import without_credentials

BEST_MATCH = "unsafe-best-match"
_TRANSPORT_KEYS = {
    "cache-dir": "UV_CACHE_DIR",
    "native-tls": "UV_SYSTEM_CERTS",
    "system-certs": "UV_SYSTEM_CERTS",
    "offline": "UV_OFFLINE",
    "keyring-provider": "UV_KEYRING_PROVIDER",
    "allow-insecure-host": "UV_INSECURE_HOST",
    "link-mode": "UV_LINK_MODE",
    "python-downloads": "UV_PYTHON_DOWNLOADS",
}


class IndexSettings(msgspec.Struct, frozen=True):
    default: str | None = None
    """None is the public index. An address may have uv's `name=` before it."""
    extra: tuple[str, ...] = ()
    find_links: tuple[str, ...] = ()
    no_index: bool = False
    strategy: str = "first-index"
    transport: tuple[tuple[str, str], ...] = ()
    """Further variables for uv: certificates, its cache, trusted hosts."""

    @property
    def addresses(self) -> list[str]:
        return [*self.extra, *filter(None, [self.default]), *self.find_links]

    def identity(self) -> str:
        return digest([without_credentials(a) for a in self.addresses], self.no_index)


def index_settings(options: Sequence[tuple[str, str]], root: Path) -> IndexSettings:
    """`options` are a matrix's, as pip spells them."""
    try:
        table = _uv_table(root)
        settings = _from_uv(table, os.environ)
    except (AttributeError, KeyError, TypeError, ValueError):
        raise UsageError(
            "the index settings in uv.toml or [tool.uv] are not as uv expects, such as an index "
            "with no url; correct them, or set UV_NO_CONFIG=1"
        ) from None
    if settings == IndexSettings():
        settings = _from_pip(os.environ)
    transport = {
        variable: " ".join(value) if isinstance(value, list) else str(value).replace("True", "1")
        for key, variable in _TRANSPORT_KEYS.items()
        if (value := table.get(key))
    }

    def given(flag: str) -> tuple[str, ...]:
        return tuple(_absolute(os.path.expandvars(v), root) for f, v in options if f == flag)

    no_index = any(flag == "--no-index" for flag, _ in options)
    if given("--index-url") or no_index:
        default = next(reversed(given("--index-url")), None)
        settings = IndexSettings(default, no_index=no_index, transport=settings.transport)
    return replace(
        settings,
        extra=given("--extra-index-url") + settings.extra,
        find_links=given("--find-links") + settings.find_links,
        # A nightly index holds the same names as the main one, and both are wanted.
        strategy=BEST_MATCH if given("--extra-index-url") else settings.strategy,
        transport=settings.transport + tuple(transport.items()),
    )


def _absolute(place: str, base: Path) -> str:
    return place if "://" in place else str(base / os.path.expanduser(place))


def _from_uv(table: Mapping[str, Any], env: Mapping[str, str]) -> IndexSettings:
    here, base = Path.cwd(), table.get("", Path.cwd())
    defaults = [env.get("UV_DEFAULT_INDEX"), env.get("UV_INDEX_URL")]
    extra = f"{env.get('UV_INDEX', '')} {env.get('UV_EXTRA_INDEX_URL', '')}".split()
    links = [_absolute(p, here) for p in env.get("UV_FIND_LINKS", "").split(",") if p]
    links += [_absolute(place, base) for place in table.get("find-links", ())]
    for index in (i for i in table.get("index", ()) if not i.get("explicit")):
        address = _absolute(index["url"], base)
        named = f"{index['name']}={address}" if "name" in index else address
        if index.get("format") == "flat":
            links.append(address)
        elif index.get("default"):
            defaults.append(named)
        else:
            extra.append(named)
    return IndexSettings(
        default=next(filter(None, [*defaults, table.get("index-url")]), None),
        extra=(*extra, *table.get("extra-index-url", ())),
        find_links=tuple(links),
        no_index=bool(table.get("no-index")) or _is_true(env.get("UV_NO_INDEX", "")),
        strategy=env.get("UV_INDEX_STRATEGY") or table.get("index-strategy", "first-index"),
    )


def _uv_table(root: Path) -> dict[str, Any]:
    """uv's files merged, the nearest winning. The key "" is the folder of the nearest."""
    merged: dict[str, Any] = {}
    if _is_true(os.environ.get("UV_NO_CONFIG", "")):
        return merged
    if given := os.environ.get("UV_CONFIG_FILE"):
        layers = [Path(given)]
    else:
        nearby = [f / name for f in (root, *root.parents) for name in ("uv.toml", "pyproject.toml")]
        project = next(([path] for path in nearby if _uv_file(path)), [])
        layers = [Path("/etc/uv/uv.toml"), _user_config() / "uv" / "uv.toml", *project]
    for path in layers:
        table = _uv_file(path)
        indexes = [*table.get("index", ()), *merged.get("index", ())]
        merged |= {**table, **table.get("pip", {}), "": path.parent} if table else {}
        merged["index"] = indexes
    return merged


def _uv_file(path: Path) -> dict[str, Any]:
    try:
        table = tomllib.loads(read_text(path)) if path.is_file() else {}
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from None
    return dict(table.get("tool", {}).get("uv", {})) if path.name == "pyproject.toml" else table


def _from_pip(env: Mapping[str, str]) -> IndexSettings:
    parser = configparser.RawConfigParser(strict=False)
    for path in filter(Path.is_file, _pip_files(env)):
        try:
            parser.read_string(read_text(path), str(path))
        except configparser.Error:
            raise UsageError(f"{path}: pip's configuration file cannot be parsed") from None
    sections = [section for section in ("global", "install") if section in parser]
    found = [item for section in sections for item in parser[section].items()]
    found += [(name[4:], value) for name, value in env.items() if name.startswith("PIP_")]
    pip = {name.lower().replace("_", "-"): value for name, value in found if value}
    transport = {"SSL_CERT_FILE": pip.get("cert"), "UV_INSECURE_HOST": pip.get("trusted-host")}
    links = [_absolute(place, Path.cwd()) for place in pip.get("find-links", "").split()]
    return IndexSettings(
        default=pip.get("index-url"),
        extra=tuple(pip.get("extra-index-url", "").split()),
        # pip passes over a folder that is not there, and uv stops at it.
        find_links=tuple(link for link in links if "://" in link or os.path.exists(link)),
        no_index=_is_true(pip.get("no-index", "")),
        strategy=BEST_MATCH,
        transport=tuple(
            (name, " ".join(v.split("\n")).strip()) for name, v in transport.items() if v
        ),
    )


def _pip_files(env: Mapping[str, str]) -> Iterator[Path]:
    """In pip's order: a later file overrides an earlier one."""
    if env.get("PIP_CONFIG_FILE") == os.devnull:
        return
    name = "pip.ini" if sys.platform == "win32" else "pip.conf"
    for folder in env.get("XDG_CONFIG_DIRS", "/etc/xdg").split(os.pathsep):
        yield Path(folder, "pip", name)
    yield from (Path("/etc", name), Path.home() / ".pip" / name, _user_config() / "pip" / name)
    yield Path.home() / "Library/Application Support/pip" / name
    yield Path(sys.prefix, name)
    yield from map(Path, filter(None, [env.get("PIP_CONFIG_FILE")]))


def _user_config() -> Path:
    variable = "APPDATA" if sys.platform == "win32" else "XDG_CONFIG_HOME"
    return Path(os.environ.get(variable) or Path.home() / ".config")


def _is_true(text: str) -> bool:
    return text.lower() in ("1", "true", "yes", "on")
