"""Fetches the pages and files of an index with uv's logins, certificates and proxies.

uv has no command that lists a package's releases, or that downloads an sdist.
"""

import contextlib
import os
import ssl
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit, urlunsplit

import requests
from pypi_simple import ACCEPT_JSON_PREFERRED
from requests.adapters import HTTPAdapter
from requests.utils import should_bypass_proxies
from urllib3 import Retry, disable_warnings
from urllib3.exceptions import InsecureRequestWarning

from compatmatrix.indexes import logins
from compatmatrix.indexes.index_settings import Index
from compatmatrix.indexes.uv import Uv
from compatmatrix.once import Once

_DEFAULT_PORTS = {"http": 80, "https": 443}
_LOGIN_MAY_HELP = (401, 403, 404)
_FOR_A_PAGE = {"Accept": ACCEPT_JSON_PREFERRED}
_FOR_A_FILE = {"Accept-Encoding": "identity"}


class IndexClient:
    def __init__(self, uv: Uv) -> None:
        self._uv = uv
        self._network = uv.index.network
        self._once = Once()

    def get(self, index: Index, page: str = "") -> requests.Response:
        """Return the answer for a page below the index's address. Its errors are OSErrors."""
        parts = urlsplit(index.address)
        path = f"{parts.path.rstrip('/')}/{page}" if page else parts.path
        _login, _, host = parts.netloc.rpartition("@")
        address = urlunsplit(parts._replace(netloc=host, path=path))
        return self._send_with_login(index, address, is_file=False)

    def download(self, index: Index, address: str) -> requests.Response:
        """Return the answer for a file that an index lists, with its body still to be read.

        The index's login goes only to the index's own server.
        """
        if _server(address) == _server(index.address):
            return self._send_with_login(index, address, is_file=True)
        return self._send(address, None, is_file=True)

    def _send_with_login(self, index: Index, address: str, is_file: bool) -> requests.Response:
        def stored() -> str | None:
            return self._once.get(index, lambda: logins.stored_authorization(index, self._uv))

        given = logins.authorization(index, self._uv)
        if given or index.authenticate == "always":
            header = stored() or given
            if header is None:
                raise OSError('it has authenticate = "always", and no login was found')
            return self._send(address, header, is_file)
        response = self._send(address, None, is_file)
        if response.status_code in _LOGIN_MAY_HELP and stored():
            return self._send(address, stored(), is_file)
        return response

    def _send(self, address: str, authorization: str | None, is_file: bool) -> requests.Response:
        if self._network.offline:
            raise OSError("uv is set to work offline")

        def log_in(request: requests.PreparedRequest) -> requests.PreparedRequest:
            if authorization:
                request.headers["Authorization"] = authorization
            return request

        retry = Retry(
            self._network.retries,
            status_forcelist=(429, 500, 502, 503, 504),
            backoff_factor=0.25,
            raise_on_status=False,
            respect_retry_after_header=False,
        )
        is_checked = not self._is_insecure(address)
        with requests.Session() as session:
            adapter = HTTPAdapter(max_retries=retry)
            session.mount("http://", adapter)
            if is_checked and address.startswith("https:"):
                adapter = _Trusting(self._once.get("certificates", self._certificates), retry)
            session.mount("https://", adapter)
            if not is_checked:
                disable_warnings(InsecureRequestWarning)
            return session.get(
                address,
                headers=_FOR_A_FILE if is_file else _FOR_A_PAGE,
                stream=is_file,
                auth=log_in,
                verify=is_checked,
                cert=self._uv.variables.get("SSL_CLIENT_CERT"),
                proxies=self._proxies(address),
                timeout=self._network.timeout,
            )

    def _is_insecure(self, address: str) -> bool:
        scheme, name, port = _server(address)
        return any(
            host.scheme in (None, scheme)
            and host.host in (None, name)
            and host.port in (None, port)
            for host in self._network.insecure_hosts
        )

    def _proxies(self, address: str) -> dict[str, str]:
        """Return the proxies of uv's files and of pip's. requests adds those of the variables."""
        variables = self._uv.variables
        names = {scheme: f"{scheme.upper()}_PROXY" for scheme in _DEFAULT_PORTS}
        proxies = {scheme: variables[name] for scheme, name in names.items() if name in variables}
        if should_bypass_proxies(address, None):
            proxies = {}
        direct = self._network.proxies.get("no_proxy")
        if direct and should_bypass_proxies(address, direct):
            return proxies | {"no_proxy": direct}
        return proxies | self._network.proxies

    def _certificates(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        if self._network.system_certificates:
            context.load_default_certs()
        variables = self._uv.variables
        folders = filter(None, variables.get("SSL_CERT_DIR", "").split(os.pathsep))
        files = [file for folder in folders for file in Path(folder).glob("*")]
        for file in filter(None, [variables.get("SSL_CERT_FILE"), *files]):
            with contextlib.suppress(OSError):  # uv too passes over what is no certificate.
                context.load_verify_locations(file)
        return context


def _server(address: str) -> tuple[str, str | None, int | None]:
    parts = urlsplit(address)
    return parts.scheme, parts.hostname, parts.port or _DEFAULT_PORTS.get(parts.scheme)


class _Trusting(HTTPAdapter):
    """An adapter that trusts a context's certificates, beside the public ones of requests."""

    def __init__(self, context: ssl.SSLContext, retry: Retry) -> None:
        super().__init__(max_retries=retry)
        self._context = context

    def build_connection_pool_key_attributes(self, *arguments: Any, **options: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*arguments, **options)
        return host, {**pool, "ssl_context": self._context}
