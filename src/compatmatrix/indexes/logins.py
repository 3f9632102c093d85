"""The login for an index, from the places where uv looks for one and in the same order."""

import base64
import json
import re
from collections.abc import Mapping
from urllib.parse import unquote, urlsplit

from requests.utils import get_netrc_auth

from compatmatrix.indexes.index_settings import Index
from compatmatrix.indexes.uv import Uv
from compatmatrix.processes.commands import run_command
from compatmatrix.redaction import without_credentials


def authorization(index: Index, uv: Uv) -> str | None:
    """Return the Authorization header from the variables named after the index, or its address."""
    user, password = _given(index, uv.variables)
    return _basic(user, password) if user or password else None


def stored_authorization(index: Index, uv: Uv) -> str | None:
    """Return the header from .netrc, `uv auth login` or the keyring, if one is still needed."""
    user, password = _given(index, uv.variables)
    if password or index.authenticate == "never":
        return None
    address = without_credentials(index.address)
    address = address.replace(f"//{urlsplit(address).username}@", "//")
    in_netrc = get_netrc_auth(address)
    if in_netrc and user in ("", in_netrc[0]):
        return _basic(*in_netrc)
    if header := _from_uv_store(index.address, uv):
        return header
    if uv.index.network.keyring and (user or index.authenticate == "always"):
        return _from_keyring(address, user, uv.variables)
    return None


def _given(index: Index, variables: Mapping[str, str]) -> tuple[str, str]:
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", index.name).upper()
    user = variables.get(f"{prefix}_USERNAME", "")
    password = variables.get(f"{prefix}_PASSWORD", "")
    if index.name and (user or password):
        return user, password
    parts = urlsplit(index.address)
    return unquote(parts.username or ""), unquote(parts.password or "")


def _from_uv_store(address: str, uv: Uv) -> str | None:
    command = uv.command(["auth", "helper", "--protocol=bazel", "get"])
    answer = _output(command, uv.variables, json.dumps({"uri": address}))
    headers = json.loads(answer).get("headers", {}) if answer else {}
    return next(iter(headers.get("Authorization", [])), None)


def _from_keyring(address: str, user: str, variables: Mapping[str, str]) -> str | None:
    parts = urlsplit(address)
    for service in (address, parts.netloc, f"{parts.scheme}://{parts.netloc}"):
        arguments = [user] if user else ["--mode", "creds"]
        lines = _output(["keyring", "get", service, *arguments], variables).splitlines()
        login = [user, *lines] if user else lines
        if len(login) >= 2:
            return _basic(login[0], login[1])
    return None


def _output(command: list[str], variables: Mapping[str, str], given: str = "") -> str:
    """Return what a program prints, or nothing if it is missing or fails."""
    try:
        done = run_command(command, env=variables, input=given, capture_output=True, text=True)
    except FileNotFoundError:
        return ""
    return "" if done.returncode else done.stdout


def _basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()
