"""The variables and uv settings that a dependent's code gets: the user's indexes, and no login."""

import datetime
import os
import re
from collections.abc import Collection, Mapping
from pathlib import Path
from typing import Any

import tomlkit

from compatmatrix.downstream.relay import LOOPBACK, Relay
from compatmatrix.errors import NoVerdictError
from compatmatrix.execute.launch import inherited_variables
from compatmatrix.indexes import logins
from compatmatrix.indexes.index_options import IndexTable
from compatmatrix.indexes.index_settings import NO_CUT_OFF, Index, InsecureHost
from compatmatrix.indexes.uv import Uv
from compatmatrix.redaction import is_secret

# Beside what every cell inherits, these say where tools and interpreters are, and how uv works.
_FOR_TOOLS = re.compile(
    r"PYENV_ROOT|XDG_(CACHE|DATA)_HOME|(CARGO|RUSTUP|JAVA)_HOME|(HTTPS?|ALL|NO)_PROXY"
    r"|SSL_CERT_FILE|UV_(PYTHON_INSTALL_DIR|PYTHON_DOWNLOADS|LINK_MODE|TORCH_BACKEND|HTTP_\w+)"
)


class Isolation:
    """It turns the settings of the user's uv into ones that are fit for other people's code."""

    def __init__(self, uv: Uv, relay: Relay, cache: Path) -> None:
        self._uv = uv
        self._relay = relay
        self._cache = cache
        proxies = uv.index.network.proxies
        self._variables = {
            **inherited_variables(),
            **{name: value for name, value in uv.variables.items() if _FOR_TOOLS.fullmatch(name)},
            **{_proxy_variable(scheme): address for scheme, address in proxies.items()},
        }

    def index_table(self, index: Index) -> IndexTable:
        """Return an entry of uv's `index` that leads to the same packages, and needs no login."""
        table: IndexTable = {"url": self._address(index)}
        if index.name:
            table["name"] = index.name
        if index.flat:
            table["format"] = "flat"
        if index.ignored_codes:
            table["ignore-error-codes"] = list(index.ignored_codes)
        if index.cut_off:
            table["exclude-newer"] = _spelt_cut_off(index.cut_off)
        return table

    def prepare(self, work: Path, without_sources: Collection[str]) -> dict[str, str]:
        """Write uv's settings in the folder `work`, and return the worker's variables.

        The dependent's [tool.uv.sources] will not count for the packages `without_sources`.
        """
        settings = self._uv_settings() | {"no-sources-package": sorted(without_sources)}
        (work / "uv.toml").write_text(tomlkit.dumps(settings), encoding="utf-8")
        (work / "tmp").mkdir()
        variables = without_secrets(self._variables)
        variables |= dict.fromkeys(("TMPDIR", "TEMP", "TMP"), str(work / "tmp"))
        variables["UV_CONFIG_FILE"] = str(work / "uv.toml")
        variables["PIP_CONFIG_FILE"] = os.devnull
        if self._relay.indexes:
            # The relay's address is new each time, so nothing cached under it is found again.
            variables["COMPATMATRIX_CACHE_DIR"] = str(work / "cache")
            variables["UV_CACHE_DIR"] = str(work / "uv")
            direct = variables.get("no_proxy") or variables.get("NO_PROXY")
            hosts = ",".join(filter(None, [direct, LOOPBACK]))
            variables |= dict.fromkeys(("no_proxy", "NO_PROXY"), hosts)
        else:
            variables["COMPATMATRIX_CACHE_DIR"] = str(self._cache)
            variables["UV_CACHE_DIR"] = self._uv_cache()
        return variables

    def _uv_settings(self) -> dict[str, Any]:
        index = self._uv.index
        tables = [self.index_table(place) for place in index.searched()]
        settings: dict[str, Any] = {
            "no-index": not tables,
            "find-links": [self._address(place) for place in index.find_links],
            "index-strategy": "first-index" if index.first_index_only else "unsafe-best-match",
            "system-certs": index.network.system_certificates,
            "allow-insecure-host": list(map(_spelt_host, index.network.insecure_hosts)),
            "exclude-newer-package": {
                name: _spelt_cut_off(moment) for name, moment in index.package_cut_offs.items()
            },
        }
        if index.cut_off and index.cut_off != NO_CUT_OFF:
            settings["exclude-newer"] = _spelt_cut_off(index.cut_off)
        if tables:
            tables[-1]["default"] = True
            settings["index"] = tables
        return settings

    def _address(self, index: Index) -> str:
        if self._needs_a_secret(index):
            return self._relay.add(index)
        return index.address if index.flat else index.address.rstrip("/")

    def _needs_a_secret(self, index: Index) -> bool:
        if index.path:
            return False
        return bool(
            self._uv.redact(index.address) != index.address
            or "SSL_CLIENT_CERT" in self._uv.variables
            or any(_is_proxy_with_login(name, value) for name, value in self._variables.items())
            or logins.authorization(index, self._uv)
            or logins.stored_authorization(index, self._uv)
        )

    def _uv_cache(self) -> str:
        reply = self._uv.run(["cache", "dir"])
        if not reply.ok:
            raise NoVerdictError(f"uv does not say where its cache is: {reply.error}")
        return os.path.abspath(reply.output.splitlines()[-1])


def without_secrets(variables: Mapping[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in variables.items()
        if not is_secret(name, value) and not _is_proxy_with_login(name, value)
    }


def _is_proxy_with_login(name: str, value: str) -> bool:
    """A proxy's address needs no scheme, so its login may not look like one."""
    return name.upper().endswith("_PROXY") and "@" in value


def _proxy_variable(scheme: str) -> str:
    return "NO_PROXY" if scheme == "no_proxy" else f"{scheme.upper()}_PROXY"


def _spelt_cut_off(moment: datetime.datetime) -> str | bool:
    return False if moment == NO_CUT_OFF else moment.isoformat()


def _spelt_host(host: InsecureHost) -> str:
    scheme = f"{host.scheme}://" if host.scheme else ""
    port = f":{host.port}" if host.port else ""
    return f"{scheme}{host.host or '*'}{port}"
